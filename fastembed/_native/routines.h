/* The routines of levels.h, written once over a level's primitives:
 *
 *   vec, LANES, REGISTERS
 *   splat, add, subtract, multiply, divide, square_root, multiply_add, minimum, maximum
 *   load(from, lanes)     the first `lanes` floats, then zeros; store(to, x, lanes) likewise
 *   shift_to_exponent(x)  each lane's bits, shifted left by 23
 *   store_sums(to, x)     the lane sums of x[0..5], then two zeros
 */

#include <math.h>

enum { GROUP = FE_GROUP, STRIDE = FE_STRIDE };

/* Runs BODY for each register's worth of a row, with `at` and `lanes` set. Widths such as 100
   and 300 leave four floats over, so that tail gets code of its own. */
#define EACH_COLUMN(start, width, BODY)                         \
  do {                                                          \
    ptrdiff_t at = start;                                       \
    for (; at + LANES <= width; at += LANES) {                  \
      const int lanes = LANES;                                  \
      BODY;                                                     \
    }                                                           \
    if (LANES > 4 && width - at == 4) {                         \
      const int lanes = 4;                                      \
      BODY;                                                     \
    } else if (at < width) {                                    \
      const int lanes = (int)(width - at) & (LANES - 1);        \
      BODY;                                                     \
    }                                                           \
  } while (0)

INLINE float lane_sum(vec x) {
  float lane[LANES], sum = 0;
  store(lane, x, LANES);
  for (int i = 0; i < LANES; i++) sum += lane[i];
  return sum;
}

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
                           ptrdiff_t m, float *const *outputs, int n, ptrdiff_t at, int columns,
                           int lanes) {
  vec output[2][GROUP], change[2][GROUP], h[2], step[2];
  UNROLL for (int c = 0; c < columns; c++) {
    UNROLL for (int j = 0; j < n; j++) {
      output[c][j] = load(outputs[j] + at + c * LANES, lanes);
      change[c][j] = splat(0);
    }
  }
  for (ptrdiff_t i = 0; i < m; i++, slopes += STRIDE) {
    float *const to = steps[i] + at;
    UNROLL for (int c = 0; c < columns; c++) {
      h[c] = load(hidden[i] + at + c * LANES, lanes);
      step[c] = load(to + c * LANES, lanes);
    }
    UNROLL for (int j = 0; j < n; j++) {
      const vec slope = splat(slopes[j]);
      UNROLL for (int c = 0; c < columns; c++) {
        step[c] = multiply_add(slope, output[c][j], step[c]);
        change[c][j] = multiply_add(slope, h[c], change[c][j]);
      }
    }
    UNROLL for (int c = 0; c < columns; c++) store(to + c * LANES, step[c], lanes);
  }
  UNROLL for (int j = 0; j < n; j++) {
    UNROLL for (int c = 0; c < columns; c++) {
      float *const to = outputs[j] + at + c * LANES;
      store(to, add(load(to, lanes), change[c][j]), lanes);
    }
  }
}

INLINE void logistic_group(float *const *hidden, float *const *steps, int m, float *const *rows,
                           const float *row_signs, int n, int width, float rate,
                           FeTotals *totals) {
  float scores[(FE_MAX_HIDDEN + 1) * STRIDE], signs[2 * STRIDE] = {0}, *outputs[GROUP];
  UNROLL for (int j = 0; j < n; j++) {
    outputs[j] = rows[j];
    signs[j] = signs[STRIDE + j] = row_signs[j];
  }
  ptrdiff_t i = 0;
  for (; i + 2 <= m; i += 2) score(scores + i * STRIDE, hidden + i, 2, outputs, n, width);
  if (i < m) {
    if (LANES > STRIDE) store(scores + i * STRIDE, splat(0), LANES);
    score(scores + i * STRIDE, hidden + i, 1, outputs, n, width);
  }
  scores_to_slopes(scores, m, signs, 0, rate, totals);
  ptrdiff_t done = 0;
  for (; REGISTERS >= 32 && done + 2 * LANES <= width; done += 2 * LANES)
    update_columns(scores, hidden, steps, m, outputs, n, done, 2, LANES);
  EACH_COLUMN(done, width, update_columns(scores, hidden, steps, m, outputs, n, at, 1, lanes));
}

/* Runs BODY with `n` set to a group's size, as a constant. */
#define SIZE_CASE(N, BODY) case N: { const int n = N; BODY; } break
#define WITH_SIZE(size, BODY)                                   \
  switch (size) {                                               \
    SIZE_CASE(1, BODY); SIZE_CASE(2, BODY); SIZE_CASE(3, BODY); \
    SIZE_CASE(4, BODY); SIZE_CASE(5, BODY); SIZE_CASE(6, BODY); \
  }

ROUTINE void logistic_block(float *const *hidden, float *const *steps, int m,
                            float *const *outputs, const float *signs, int left, int width,
                            float rate, FeTotals *totals) {
  while (left > 0) {
    /* The last two groups share their rows evenly: a group of one or two idles the CPU. */
    int size = left <= GROUP ? left : left < 2 * GROUP ? left / 2 : GROUP;
    WITH_SIZE(size, logistic_group(hidden, steps, m, outputs, signs, n, width, rate, totals))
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

enum { PAIRS = 4 }; /* scored at a time */

INLINE void score_pair_column(vec *dots, float *const *hidden, float *const *outputs, ptrdiff_t at,
                              int lanes) {
  UNROLL for (int j = 0; j < PAIRS; j++)
    dots[j] = multiply_add(load(hidden[j] + at, lanes), load(outputs[j] + at, lanes), dots[j]);
}

ROUTINE void logistic_pairs(float *const *hidden, float *const *steps, float *start,
                            float *const *outputs, int m, int width, float rate,
                            FeTotals *totals) {
  float scores[FE_MAX_HIDDEN + STRIDE] = {0}, signs[FE_MAX_HIDDEN] = {0};
  for (int i = 0; i < m; i++) signs[i] = 1;
  for (int i = 0; i < m; i += PAIRS) {
    float *left[PAIRS], *right[PAIRS];
    vec dots[GROUP];
    UNROLL for (int j = 0; j < GROUP; j++) dots[j] = splat(0);
    UNROLL for (int j = 0; j < PAIRS; j++) {
      const int pair = i + j < m ? i + j : i;
      left[j] = hidden[pair], right[j] = outputs[pair];
    }
    EACH_COLUMN(0, width, score_pair_column(dots, left, right, at, lanes));
    store_sums(scores + i, dots);
  }
  scores_to_slopes(scores, (m + STRIDE - 1) / STRIDE, signs, 1, rate, totals);
  for (int i = 0; i < m; i++) {
    const FeGroup pair = {hidden[i], start ? start : steps[i], steps[i], {outputs[i]}, 1};
    update_single(scores + i, pair, 1, width, 0);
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

enum { STRIP = 8 }; /* registers' worth of each row handled in one pass over a list of rows */

/* Runs BODY for each strip of a row, with `at` set: `whole` registers, then `tail` floats. */
#define STRIP_CASE(N, BODY)                                           \
  case N: {                                                           \
    const int whole = N;                                              \
    if (rest == 0) { const int tail = 0; if (whole) BODY; }           \
    else if (LANES > 4 && rest == 4) { const int tail = 4; BODY; }    \
    else { const int tail = rest; BODY; }                             \
  } break
#define EACH_STRIP(width, BODY)                                                           \
  do {                                                                                    \
    ptrdiff_t at = 0;                                                                     \
    for (; at + STRIP * LANES <= width; at += STRIP * LANES) {                            \
      const int whole = STRIP, tail = 0;                                                  \
      BODY;                                                                               \
    }                                                                                     \
    const int rest = width & (LANES - 1);                                                 \
    switch ((width - at) / LANES) {                                                       \
      STRIP_CASE(0, BODY); STRIP_CASE(1, BODY); STRIP_CASE(2, BODY); STRIP_CASE(3, BODY); \
      STRIP_CASE(4, BODY); STRIP_CASE(5, BODY); STRIP_CASE(6, BODY); STRIP_CASE(7, BODY); \
    }                                                                                     \
  } while (0)

INLINE void sum_strip(float *total, float *const *rows, const float *weights, int count,
                      float scale, ptrdiff_t at, int whole, int tail) {
  vec sum[STRIP], last = splat(0);
  UNROLL for (int k = 0; k < whole; k++) sum[k] = splat(0);
  for (int i = 0; i < count; i++) {
    const float *row = rows[i] + at;
    const vec weight = splat(weights ? weights[i] : 1);
    UNROLL for (int k = 0; k < whole; k++)
      sum[k] = multiply_add(load(row + k * LANES, LANES), weight, sum[k]);
    if (tail) last = multiply_add(load(row + whole * LANES, tail), weight, last);
  }
  UNROLL for (int k = 0; k < whole; k++)
    store(total + at + k * LANES, multiply(sum[k], splat(scale)), LANES);
  if (tail) store(total + at + whole * LANES, multiply(last, splat(scale)), tail);
}

ROUTINE void sum_rows(float *total, float *const *rows, const float *weights, int count, int width,
                      float scale) {
  EACH_STRIP(width, sum_strip(total, rows, weights, count, scale, at, whole, tail));
}

INLINE void add_strip(float *const *rows, int count, const float *step, float scale, ptrdiff_t at,
                      int whole, int tail) {
  vec change[STRIP], last = splat(0);
  UNROLL for (int k = 0; k < whole; k++)
    change[k] = multiply(load(step + at + k * LANES, LANES), splat(scale));
  if (tail) last = multiply(load(step + at + whole * LANES, tail), splat(scale));
  for (int i = 0; i < count; i++) {
    float *row = rows[i] + at;
    UNROLL for (int k = 0; k < whole; k++)
      store(row + k * LANES, add(load(row + k * LANES, LANES), change[k]), LANES);
    if (tail) store(row + whole * LANES, add(load(row + whole * LANES, tail), last), tail);
  }
}

ROUTINE void add_to_rows(float *const *rows, int count, const float *step, int width,
                         float scale) {
  EACH_STRIP(width, add_strip(rows, count, step, scale, at, whole, tail));
}

INLINE void merge_column(float *shared, float *mine, float *base, int lanes) {
  vec merged = add(load(shared, lanes), subtract(load(mine, lanes), load(base, lanes)));
  store(shared, merged, lanes);
  store(mine, merged, lanes);
  store(base, merged, lanes);
}

ROUTINE void merge_row(float *shared, float *mine, float *base, int width) {
  EACH_COLUMN(0, width, merge_column(shared + at, mine + at, base + at, lanes));
}

INLINE void measure_column(vec *sums, const float *rows, int n, ptrdiff_t width, const float *query,
                           int lanes) {
  UNROLL for (int i = 0; i < n; i++) {
    const vec x = load(rows + i * width, lanes);
    sums[2 * i] = multiply_add(x, load(query, lanes), sums[2 * i]);
    sums[2 * i + 1] = multiply_add(x, x, sums[2 * i + 1]);
  }
}

INLINE void measure_rows(const float *rows, int n, int width, const float *query, float *dots,
                         float *squares) {
  vec sums[GROUP];
  float found[STRIDE];
  UNROLL for (int j = 0; j < GROUP; j++) sums[j] = splat(0);
  EACH_COLUMN(0, width, measure_column(sums, rows + at, n, width, query + at, lanes));
  store_sums(found, sums);
  UNROLL for (int i = 0; i < n; i++) dots[i] = found[2 * i], squares[i] = found[2 * i + 1];
}

/* Three rows fill the six sums. */
ROUTINE void dots_and_squares(const float *matrix, ptrdiff_t count, int width, const float *query,
                              float *dots, float *squares) {
  ptrdiff_t i = 0;
  for (; i + 3 <= count; i += 3)
    measure_rows(matrix + i * width, 3, width, query, dots + i, squares + i);
  for (; i < count; i++) measure_rows(matrix + i * width, 1, width, query, dots + i, squares + i);
}

/* Six rows against two registers of queries, so that no sum crosses lanes. */
INLINE void score_tile(float *scores, vec *tops, const float *const *rows, const float *scales,
                       int width, const float *queries) {
  vec sums[GROUP][2];
  UNROLL for (int i = 0; i < GROUP; i++) sums[i][0] = sums[i][1] = splat(0);
  for (ptrdiff_t k = 0; k < width; k++, queries += FE_PANEL) {
    const vec low = load(queries, LANES), high = load(queries + LANES, LANES);
    UNROLL for (int i = 0; i < GROUP; i++) {
      const vec value = splat(rows[i][k]);
      sums[i][0] = multiply_add(value, low, sums[i][0]);
      sums[i][1] = multiply_add(value, high, sums[i][1]);
    }
  }
  UNROLL for (int i = 0; i < GROUP; i++) {
    UNROLL for (int half = 0; half < 2; half++) {
      const vec scaled = multiply(sums[i][half], splat(scales[i]));
      store(scores + i * FE_PANEL + half * LANES, scaled, LANES);
      tops[half] = maximum(tops[half], scaled);
    }
  }
}

ROUTINE void score_panel(float *scores, float *tops, const float *matrix, const float *scales,
                         int count, int width, const float *panel) {
  for (int q = 0; q < FE_PANEL; q += 2 * LANES) {
    vec highest[2] = {splat(-INFINITY), splat(-INFINITY)};
    for (int first = 0; first < count; first += GROUP) {
      const float *rows[GROUP];
      float own_scales[GROUP];
      UNROLL for (int i = 0; i < GROUP; i++) {
        const ptrdiff_t row = first + i < count ? first + i : count - 1;
        rows[i] = matrix + row * width, own_scales[i] = scales[row];
      }
      score_tile(scores + first * FE_PANEL + q, highest, rows, own_scales, width, panel + q);
    }
    store(tops + q, highest[0], LANES);
    store(tops + q + LANES, highest[1], LANES);
  }
}

/* Plain loops across the points, which compilers vectorise for the level. A distance's bits order
   as it does, so with the code in their low byte one minimum finds both. */
ROUTINE void nearest_centroids(uint8_t *codes, const float *points, const float *centroids,
                               int width) {
  int32_t best[FE_POINTS];
  for (int p = 0; p < FE_POINTS; p++) best[p] = INT32_MAX;
  for (int32_t code = 0; code < FE_CENTROIDS; code++) {
    union { float value[FE_POINTS]; int32_t bits[FE_POINTS]; } distance;
    const float *centroid = centroids + (ptrdiff_t)code * width;
    for (int p = 0; p < FE_POINTS; p++)
      distance.value[p] = (points[p] - centroid[0]) * (points[p] - centroid[0]);
    for (int k = 1; k < width; k++)
      for (int p = 0; p < FE_POINTS; p++) {
        const float gap = points[k * FE_POINTS + p] - centroid[k];
        distance.value[p] += gap * gap;
      }
    for (int p = 0; p < FE_POINTS; p++) {
      const int32_t marked = (distance.bits[p] & -FE_CENTROIDS) | code;
      best[p] = marked < best[p] ? marked : best[p];
    }
  }
  for (int p = 0; p < FE_POINTS; p++) codes[p] = (uint8_t)best[p];
}

#include "bytes.h"
#include "cells.h"

const FeLevel LEVEL = {NAME, logistic_block, logistic_queue, logistic_pairs, softmax_step,
                       fit_cells, score_rows, sum_rows, add_to_rows, merge_row, dots_and_squares,
                       score_panel, nearest_centroids, byte_dots};
