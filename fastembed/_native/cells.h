/* GloVe's step, as a part of routines.h.
 *
 * A cell with weight f loses f e^2 / 2, where e = word . context + both biases - ln count. So its
 * slope is f e for a bias, and f e times the other row for a row. As in Stanford's program, a
 * step is the rate times the slope, divided by the root of 1 plus the earlier such products'
 * squares. Here a row has one such sum, the mean over its values, which halves the memory traffic.
 *
 * Neighbouring cells with one context form a block. They are scored together, and the context
 * takes their slopes' sum as one step, so that its row is read and written once for all of them.
 */

enum { RUNS_AHEAD = 3 };

/* ln x = k ln 2 + 2 artanh z, where x = 2^k m with m near 1, and z = (m - 1) / (m + 1). */
INLINE float logarithm(float x) {
  union { float value; int32_t bits; } m = {x};
  const int32_t k = (m.bits - 0x3f3504f3) >> 23; /* those are the bits of the root of 1/2 */
  m.bits -= k * (1 << 23);
  const float z = (m.value - 1) / (m.value + 1), square = z * z;
  return k * 0.69314718f + z * (2 + square * (2.0f / 3 + square * (0.4f + square * (2.0f / 7))));
}

/* Each word's dot product with the context, and then the context's with itself. The rows that
   come next are fetched line by line meanwhile, since a burst of fetches would stall. */
INLINE void measure_cells(vec *sums, float *const *x, const float *y, const float *const *next,
                          int n, ptrdiff_t at, int lanes) {
  if (at % FE_MAX_LANES == 0) {
    UNROLL for (int i = 0; i <= n; i++) fe_prefetch(next[i] + at);
  }
  const vec context = load(y + at, lanes);
  UNROLL for (int i = 0; i < n; i++)
    sums[i] = multiply_add(load(x[i] + at, lanes), context, sums[i]);
  sums[FE_CELL_BLOCK] = multiply_add(context, context, sums[FE_CELL_BLOCK]);
}

INLINE void cross_column(vec *squares, float *const *x, float *y, const vec *x_steps,
                         const vec *slopes, vec y_scale, int n, ptrdiff_t at, int lanes) {
  const vec context = load(y + at, lanes);
  vec slope = splat(0);
  UNROLL for (int i = 0; i < n; i++) {
    vec word = load(x[i] + at, lanes);
    LOAD_ONCE(word);
    slope = i ? multiply_add(slopes[i], word, slope) : multiply(slopes[i], word);
    store(x[i] + at, multiply_add(x_steps[i], context, word), lanes);
  }
  store(y + at, multiply_add(slope, y_scale, context), lanes);
  *squares = multiply_add(slope, slope, *squares);
}

/* `coming` is the next FE_CELL_BLOCK cells, and `later` one whose context is needed after them. */
INLINE float fit_block(const FeFit *fit, const FeCell *cells, const float *targets,
                       const float *weights, const FeCell *coming, const FeCell *later, int n) {
  enum { BLOCK = FE_CELL_BLOCK };
  const ptrdiff_t width = fit->width;
  float *x[BLOCK], *y = fit->contexts.rows + cells->context * width;
  FeRowState *word[BLOCK], *context = fit->contexts.states + cells->context;
  float found[8], scales[FE_MAX_LANES], loss = 0, bias_slope = 0, bias_squares = 0;
  vec sums[BLOCK + 1], x_steps[BLOCK], slopes[BLOCK];
  UNROLL for (int i = 0; i < FE_MAX_LANES; i++) scales[i] = 1;
  scales[0] = context->bias_squares, scales[1] = context->squares;
  UNROLL for (int i = 0; i < n; i++) {
    x[i] = fit->words.rows + cells[i].word * width;
    word[i] = fit->words.states + cells[i].word;
    scales[2 * i + 2] = word[i]->bias_squares, scales[2 * i + 3] = word[i]->squares;
  }
  UNROLL for (int at = 0; at < 2 * n + 2; at += LANES)
    store(scales + at, divide(splat(-1), square_root(load(scales + at, LANES))), LANES);
  const float *next[BLOCK + 1];
  UNROLL for (int i = 0; i < n; i++) {
    next[i] = fit->words.rows + coming[i].word * width;
    fe_prefetch(fit->words.states + coming[i].word);
  }
  next[n] = fit->contexts.rows + later->context * width;
  fe_prefetch(fit->contexts.states + later->context);
  UNROLL for (int i = 0; i <= BLOCK; i++) sums[i] = splat(0);
  EACH_COLUMN(0, width, measure_cells(sums, x, y, next, n, at, lanes));
  store_sums(found, sums);
  const float per_value = 1.0f / width, context_bias = context->bias;
  UNROLL for (int i = 0; i < n; i++) {
    const float error = found[i] + (word[i]->bias + context_bias - targets[i]);
    const float slope = fit->rate * weights[i] * error, square = slope * slope;
    slopes[i] = splat(slope);
    x_steps[i] = splat(slope * (scales[2 * i + 3] * word[i]->lock));
    loss += weights[i] * error * error, bias_slope += slope, bias_squares += square;
    word[i]->bias += slope * scales[2 * i + 2];
    word[i]->bias_squares += square;
    word[i]->squares += square * (per_value * found[BLOCK]);
  }
  context->bias += bias_slope * scales[0];
  context->bias_squares += bias_squares;
  const vec y_scale = splat(scales[1] * context->lock);
  UNROLL for (int i = 0; i <= BLOCK; i++) sums[i] = splat(0);
  EACH_COLUMN(0, width, cross_column(sums, x, y, x_steps, slopes, y_scale, n, at, lanes));
  store_sums(found, sums);
  context->squares += per_value * found[0];
  return loss / 2;
}

#define BLOCK_CASE(N) \
  case N: loss += fit_block(&fit, cells + i, targets + i, weights + i, coming, later, N); break

ROUTINE float fit_cells(const FeFit *given, const FeCell *cells, int count) {
  const FeFit fit = *given; /* which no store to a row can change */
  float targets[FE_CELLS], weights[FE_CELLS], loss = 0;
  int starts[FE_CELLS + 1], runs = 1;
  starts[0] = 0;
  for (int i = 1; i < count; i++) /* a branch here would be mispredicted */
    starts[runs] = i, runs += cells[i].context != cells[i - 1].context;
  starts[runs] = count;
  for (int i = 0; i < count; i++) {
    targets[i] = logarithm(cells[i].count);
    weights[i] = (float)((cells[i].word != cells[i].context) | !fit.skips_diagonal);
  }
  EACH_COLUMN(0, count, {
    const vec below = minimum(subtract(load(targets + at, lanes), splat(fit.log_x_max)), splat(0));
    const vec weight = exponential(multiply(below, splat(fit.exponent)));
    store(weights + at, multiply(load(weights + at, lanes), weight), lanes);
  });
  for (int run = 0; run < runs; run++) {
    const FeCell *later = cells + starts[run + RUNS_AHEAD < runs ? run + RUNS_AHEAD : runs - 1];
    for (int i = starts[run]; i < starts[run + 1]; i += FE_CELL_BLOCK) {
      const FeCell *coming = cells + (i + 2 * FE_CELL_BLOCK <= count ? i + FE_CELL_BLOCK : i);
      const int left = starts[run + 1] - i;
      switch (left < FE_CELL_BLOCK ? left : FE_CELL_BLOCK) {
        BLOCK_CASE(1); BLOCK_CASE(2); BLOCK_CASE(3); BLOCK_CASE(4); BLOCK_CASE(5);
      }
    }
  }
  return loss;
}
