/* GloVe's step, as a part of routines.h.
 *
 * A cell with weight f loses f e^2 / 2, where e = word . context + both biases - target. So its
 * slope is f e for a bias, and f e times the other row for a row. As in Stanford's program, a
 * step is the rate times the slope, divided by the root of 1 plus the earlier such products'
 * squares. Here a row has one such sum, the mean over its values, which halves the memory traffic.
 */

enum { CELLS_AHEAD = 2 * FE_CELL_BLOCK };

INLINE void fetch_factor_row(FeFactor factor, ptrdiff_t row, int width) {
  const float *values = factor.rows + row * width;
  for (int at = 0; at < width; at += FE_MAX_LANES) fe_prefetch(values + at);
  fe_prefetch(values + width - 1);
  fe_prefetch(factor.states + row);
}

/* For each of two cells: the rows' dot product, and the squared length of each. */
INLINE void measure_cells(vec *sums, float *const *x, float *const *y, ptrdiff_t at, int lanes) {
  UNROLL for (int i = 0; i < 2; i++) {
    const vec word = load(x[i] + at, lanes), context = load(y[i] + at, lanes);
    sums[3 * i] = multiply_add(word, context, sums[3 * i]);
    sums[3 * i + 1] = multiply_add(word, word, sums[3 * i + 1]);
    sums[3 * i + 2] = multiply_add(context, context, sums[3 * i + 2]);
  }
}

INLINE void cross_column(float *x, float *y, vec x_step, vec y_step, int lanes) {
  const vec word = load(x, lanes), context = load(y, lanes);
  store(x, multiply_add(x_step, context, word), lanes);
  store(y, multiply_add(y_step, word, context), lanes);
}

INLINE float fit_block(FeFactor words, FeFactor contexts, const FeCell *cells, const float *targets,
                       const float *weights, int count, int width, float rate) {
  float *x[FE_CELL_BLOCK], *y[FE_CELL_BLOCK], scales[4 * FE_CELL_BLOCK], loss = 0;
  float found[3 * FE_CELL_BLOCK + 2], x_steps[FE_CELL_BLOCK], y_steps[FE_CELL_BLOCK];
  UNROLL for (int i = 0; i < FE_CELL_BLOCK; i++) {
    const FeCell cell = cells[i < count ? i : 0];
    x[i] = words.rows + (ptrdiff_t)cell.word * width;
    y[i] = contexts.rows + (ptrdiff_t)cell.context * width;
    scales[4 * i] = words.states[cell.word].bias_squares;
    scales[4 * i + 1] = words.states[cell.word].squares;
    scales[4 * i + 2] = contexts.states[cell.context].bias_squares;
    scales[4 * i + 3] = contexts.states[cell.context].squares;
  }
  UNROLL for (int i = 0; i < FE_CELL_BLOCK; i += 2) {
    vec sums[GROUP];
    UNROLL for (int j = 0; j < GROUP; j++) sums[j] = splat(0);
    EACH_COLUMN(0, width, measure_cells(sums, x + i, y + i, at, lanes));
    store_sums(found + 3 * i, sums);
  }
  for (int at = 0; at < 4 * FE_CELL_BLOCK; at += LANES)
    store(scales + at, divide(splat(-1), square_root(load(scales + at, LANES))), LANES);
  const float per_value = 1.0f / width;
  UNROLL for (int i = 0; i < count; i++) {
    FeRowState *word = words.states + cells[i].word, *context = contexts.states + cells[i].context;
    const float error = found[3 * i] + word->bias + context->bias - targets[i];
    const float step = rate * weights[i] * error, square = step * step;
    loss += weights[i] * error * error;
    word->bias += step * scales[4 * i];
    context->bias += step * scales[4 * i + 2];
    word->bias_squares += square;
    context->bias_squares += square;
    x_steps[i] = step * scales[4 * i + 1] * word->lock;
    y_steps[i] = step * scales[4 * i + 3] * context->lock;
    word->squares += square * per_value * found[3 * i + 2];
    context->squares += square * per_value * found[3 * i + 1];
  }
  UNROLL for (int i = 0; i < count; i++) {
    const vec x_step = splat(x_steps[i]), y_step = splat(y_steps[i]);
    EACH_COLUMN(0, width, cross_column(x[i] + at, y[i] + at, x_step, y_step, lanes));
  }
  return loss / 2;
}

ROUTINE float fit_cells(FeFactor words, FeFactor contexts, const FeCell *cells,
                        const float *targets, const float *weights, int count, int width,
                        float rate) {
  float loss = 0;
  int i = 0;
  for (; i + FE_CELL_BLOCK <= count; i += FE_CELL_BLOCK) {
    for (int j = i + CELLS_AHEAD; j < i + CELLS_AHEAD + FE_CELL_BLOCK && j < count; j++) {
      fetch_factor_row(words, cells[j].word, width);
      fetch_factor_row(contexts, cells[j].context, width);
    }
    loss += fit_block(words, contexts, cells + i, targets + i, weights + i, FE_CELL_BLOCK, width,
                      rate);
  }
  for (; i < count; i++)
    loss += fit_block(words, contexts, cells + i, targets + i, weights + i, 1, width, rate);
  return loss;
}
