/* The routines of levels.h, written once over a level's primitives:
 *
 *   vec, LANES, REGISTERS
 *   splat, add, subtract, multiply, divide, square_root, multiply_add, minimum, maximum
 *   load(from, lanes)     the first `lanes` floats, then zeros; store(to, x, lanes) likewise
 *   shift_to_exponent(x)  each lane's bits, shifted left by 23
 *   store_sums(to, x)     the lane sums of x[0..5], then two zeros
 *   store_fours(to, pitch, x, rows)  the lane sum of x[4 * i + j] to to[i * pitch + j], where
 *                         `rows` is 2 with 16 registers and 4 with 32
 */

#include <math.h>
#include <string.h>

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

#include "losses.h"
#include "sums.h"
#include "tile.h"
#include "candidates.h"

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
#include "hashes.h"

const FeLevel LEVEL = {NAME, logistic_block, logistic_tile, logistic_queue, softmax_step,
                       shared_softmax, fit_cells, score_rows,
                       sum_rows, add_to_rows, sum_and_fetch, add_and_fetch,
                       sum_windows, merge_row, dots_and_squares, score_panel,
                       nearest_centroids, byte_dots, extend_ngrams};
