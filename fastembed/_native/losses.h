/* The steps of the logistic loss and of softmax. Part of routines.h. */

/* e^x to a relative 3e-6, with x clamped so that no step becomes a slow denormal. */
INLINE vec exponential(vec x) {
  /* Adding this rounds to a whole number, and leaves it in the low bits with float's bias. */
  const vec rounder = splat(12582912.0f + 127.0f);
  vec power = multiply(maximum(minimum(x, splat(30)), splat(-30)), splat(1.44269504f));
  vec rounded = add(power, rounder), fraction = subtract(power, subtract(rounded, rounder));
  vec series = multiply_add(fraction, splat(0.00958285f), splat(0.05590643f));
  series = multiply_add(fraction, series, splat(0.24024099f));
  series = multiply_add(fraction, series, splat(0.69312419f));
  return multiply(multiply_add(fraction, series, splat(1)), shift_to_exponent(rounded));
}

/* ln(1 + e^-x) = max(-x, 0) + 2 artanh z, where z = t / (2 + t) <= 1/3 and t = e^-|x|. */
INLINE vec logistic_loss(vec x) {
  vec negated = subtract(splat(0), x), t = exponential(minimum(x, negated));
  vec z = divide(t, add(t, splat(2))), square = multiply(z, z), series = splat(2.0f / 11);
  UNROLL for (int k = 9; k > 0; k -= 2) series = multiply_add(series, square, splat(2.0f / k));
  return multiply_add(series, z, maximum(negated, splat(0)));
}

INLINE void score_column(vec dots[2][GROUP], float *const *hidden, int m, float *const *outputs,
                         int n, ptrdiff_t at, int lanes) {
  vec h[2];
  UNROLL for (int i = 0; i < m; i++) h[i] = load(hidden[i] + at, lanes);
  UNROLL for (int j = 0; j < n; j++) {
    vec output = load(outputs[j] + at, lanes);
    if (m > 1) LOAD_ONCE(output);
    UNROLL for (int i = 0; i < m; i++) dots[i][j] = multiply_add(h[i], output, dots[i][j]);
  }
}

/* The dot products of one or two hidden vectors with n output rows. */
INLINE void score(float *scores, float *const *hidden, int m, float *const *outputs, int n,
                  int width) {
  vec dots[2][GROUP];
  UNROLL for (int j = 0; j < GROUP; j++) dots[0][j] = dots[1][j] = splat(0);
  EACH_COLUMN(0, width, score_column(dots, hidden, m, outputs, n, at, lanes));
  UNROLL for (int i = 0; i < m; i++) store_sums(scores + i * STRIDE, dots[i]);
}

/* A pair with score s and sign y loses ln(1 + e^-ys), so -d loss/ds = y / (1 + e^ys).
   Replaces each score by that slope times the rate. Unless `is_each`, `signs` is two strides
   that serve all m. */
INLINE void scores_to_slopes(float *scores, int m, const float *signs, int is_each, float rate,
                             FeTotals *totals) {
  vec squared_scores = load(totals->squared_scores, LANES), loss = splat(0);
  for (ptrdiff_t at = 0; at < m * STRIDE; at += LANES) {
    const int lanes = LANES > STRIDE && at + LANES > m * STRIDE ? STRIDE : LANES;
    vec y = load(signs + (is_each ? at : at & (2 * STRIDE - 1)), lanes);
    vec margin = multiply(y, load(scores + at, LANES));
    squared_scores = multiply_add(margin, margin, squared_scores);
    if (totals->wants_loss) loss = multiply_add(multiply(y, y), logistic_loss(margin), loss);
    store(scores + at, divide(multiply(y, splat(rate)), add(splat(1), exponential(margin))), LANES);
  }
  store(totals->squared_scores, squared_scores, LANES);
  if (totals->wants_loss) totals->loss += lane_sum(loss);
}

/* Both sides step from the other's old value. Outputs are read again before they are written,
   so that a row drawn twice gets both its changes. */
INLINE void update_columns(const float *slopes, float *const *hidden, float *const *steps,
                           ptrdiff_t m, float *const *outputs, int n, int in_place, ptrdiff_t at,
                           int columns, int lanes) {
  vec output[2][GROUP], change[2][GROUP], h[2], step[2];
  UNROLL for (int c = 0; c < columns; c++) {
    UNROLL for (int j = 0; j < n; j++) {
      output[c][j] = load(outputs[j] + at + c * LANES, lanes);
      change[c][j] = splat(0);
    }
  }
  /* With one column, a step is summed in two halves, so that fewer additions wait for each other. */
  const int half = columns == 1 && n > 3 ? 3 : n;
  for (ptrdiff_t i = 0; i < m; i++, slopes += STRIDE) {
    float *const from = hidden[i] + at, *const to = in_place ? from : steps[i] + at;
    vec rest = splat(0);
    UNROLL for (int c = 0; c < columns; c++) {
      step[c] = h[c] = load(from + c * LANES, lanes);
      if (!in_place) step[c] = load(to + c * LANES, lanes);
    }
    UNROLL for (int j = 0; j < n; j++) {
      const vec slope = splat(slopes[j]);
      UNROLL for (int c = 0; c < columns; c++) {
        if (j < half) step[c] = multiply_add(slope, output[c][j], step[c]);
        else if (j == half) rest = multiply(slope, output[c][j]);
        else rest = multiply_add(slope, output[c][j], rest);
        change[c][j] = multiply_add(slope, h[c], change[c][j]);
      }
    }
    if (half < n) step[0] = add(step[0], rest);
    UNROLL for (int c = 0; c < columns; c++) store(to + c * LANES, step[c], lanes);
  }
  UNROLL for (int j = 0; j < n; j++) {
    UNROLL for (int c = 0; c < columns; c++) {
      float *const to = outputs[j] + at + c * LANES;
      store(to, add(load(to, lanes), change[c][j]), lanes);
    }
  }
}

/* One step of m hidden vectors against n shared rows, which have a sign each. */
INLINE void logistic_group(float *const *hidden, float *const *steps, int m, float *const *rows,
                           int n, int in_place, const float *row_signs, int width, float rate,
                           FeTotals *totals) {
  float scores[(FE_MAX_HIDDEN + 1) * STRIDE], signs[2 * STRIDE] = {0}, *outputs[GROUP];
  UNROLL for (int j = 0; j < n; j++) outputs[j] = rows[j], signs[j] = signs[STRIDE + j] = row_signs[j];
  ptrdiff_t i = 0, done = 0;
  for (; i + 2 <= m; i += 2) score(scores + i * STRIDE, hidden + i, 2, outputs, n, width);
  if (i < m) {
    if (LANES > STRIDE) store(scores + i * STRIDE, splat(0), LANES);
    score(scores + i * STRIDE, hidden + i, 1, outputs, n, width);
  }
  scores_to_slopes(scores, m, signs, 0, rate, totals);
  for (; REGISTERS >= 32 && done + 2 * LANES <= width; done += 2 * LANES)
    update_columns(scores, hidden, steps, m, outputs, n, in_place, done, 2, LANES);
  EACH_COLUMN(done, width,
              update_columns(scores, hidden, steps, m, outputs, n, in_place, at, 1, lanes));
}

/* Runs BODY with `n` set to a group's size, as a constant. */
#define SIZE_CASE(N, BODY) case N: { const int n = N; BODY; } break
#define WITH_SIZE(size, BODY)                                   \
  switch (size) {                                               \
    SIZE_CASE(1, BODY); SIZE_CASE(2, BODY); SIZE_CASE(3, BODY); \
    SIZE_CASE(4, BODY); SIZE_CASE(5, BODY); SIZE_CASE(6, BODY); \
  }

/* The last two groups share their rows evenly: a group of one or two idles the CPU. */
INLINE int group_size(int left) { return left <= GROUP ? left : left < 2 * GROUP ? left / 2 : GROUP; }

ROUTINE void logistic_block(float *const *hidden, float *const *steps, int m,
                            float *const *outputs, const float *signs, int left, int width,
                            float rate, FeTotals *totals) {
  while (left > 0) {
    const int size = group_size(left);
    if (steps == hidden) {
      WITH_SIZE(size, logistic_group(hidden, steps, m, outputs, n, 1, signs, width, rate, totals))
    } else {
      WITH_SIZE(size, logistic_group(hidden, steps, m, outputs, n, 0, signs, width, rate, totals))
    }
    outputs += size, signs += size, left -= size;
  }
}

INLINE void update_single_column(const vec *slopes, const FeGroup *group, int n, int is_frozen,
                               ptrdiff_t at, int lanes) {
  vec h = load(group->hidden + at, lanes), step = load(group->start + at, lanes);
  UNROLL for (int j = 0; j < n; j++) {
    vec output = load(group->outputs[j] + at, lanes);
    if (!is_frozen) LOAD_ONCE(output);
    step = multiply_add(slopes[j], output, step);
    if (!is_frozen) store(group->outputs[j] + at, multiply_add(slopes[j], h, output), lanes);
  }
  store(group->step + at, step, lanes);
}

/* The group is a copy, which no store to a row can change. */
INLINE void update_single(const float *scores, FeGroup group, int n, int width, int is_frozen) {
  vec slopes[GROUP];
  UNROLL for (int j = 0; j < n; j++) slopes[j] = splat(scores[j]);
  EACH_COLUMN(0, width, update_single_column(slopes, &group, n, is_frozen, at, lanes));
}

ROUTINE void logistic_queue(const FeQueue *queue, int width, float rate, int is_frozen,
                            FeTotals *totals) {
  float scores[(FE_QUEUE + 1) * STRIDE];
  const FeGroup *groups = queue->groups;
  const int count = queue->count;
  store(scores + count * STRIDE, splat(0), LANES < STRIDE ? LANES : STRIDE);
  for (int i = 0; i < count; i++)
    WITH_SIZE(groups[i].size,
              score(scores + i * STRIDE, &groups[i].hidden, 1, groups[i].outputs, n, width))
  scores_to_slopes(scores, count, queue->signs, 1, rate, totals);
  for (int i = 0; i < count; i++) {
    if (is_frozen) {
      WITH_SIZE(groups[i].size, update_single(scores + i * STRIDE, groups[i], n, width, 1))
    } else {
      WITH_SIZE(groups[i].size, update_single(scores + i * STRIDE, groups[i], n, width, 0))
    }
  }
}

ROUTINE void score_rows(float *scores, float *hidden, float *const *outputs, int n, int width) {
  int j = 0;
  for (; j + GROUP <= n; j += GROUP) score(scores + j, &hidden, 1, outputs + j, GROUP, width);
  for (; j < n; j++) score(scores + j, &hidden, 1, outputs + j, 1, width);
}

INLINE void update_group(const float *slopes, float *hidden, float *step, float *const *rows,
                         int n, int width) {
  FeGroup group = {hidden, step, step, {0}, n};
  UNROLL for (int j = 0; j < n; j++) group.outputs[j] = rows[j];
  update_single(slopes, group, n, width, 0);
}

/* The loss is -ln p[target], so -d loss/d score[j] = [j is the target] - p[j]. */
ROUTINE void softmax_step(float *hidden, float *step, float *const *outputs, int n, int target,
                          int width, float rate, float *scores, FeTotals *totals) {
  float lane[LANES], top;
  score_rows(scores, hidden, outputs, n, width);
  const float target_score = scores[target];
  vec tops = splat(top = target_score), sums = splat(0);
  store(scores + n, tops, LANES);
  for (int at = 0; at < n; at += LANES) tops = maximum(tops, load(scores + at, LANES));
  store(lane, tops, LANES);
  for (int i = 0; i < LANES; i++) top = lane[i] > top ? lane[i] : top;
  EACH_COLUMN(0, n, store(scores + at, exponential(subtract(load(scores + at, lanes), splat(top))),
                          lanes));
  EACH_COLUMN(0, n, sums = add(sums, load(scores + at, lanes)));
  const float sum = lane_sum(sums);
  totals->squared_scores[0] += (top - target_score) * (top - target_score);
  if (totals->wants_loss) totals->loss += logf(sum) + (top - target_score);
  for (int at = 0; at < n; at += LANES)
    store(scores + at, multiply(load(scores + at, LANES), splat(-rate / sum)), LANES);
  scores[target] += rate;
  int j = 0;
  for (; j + GROUP <= n; j += GROUP) update_group(scores + j, hidden, step, outputs + j, GROUP, width);
  for (; j < n; j++) update_group(scores + j, hidden, step, outputs + j, 1, width);
}
