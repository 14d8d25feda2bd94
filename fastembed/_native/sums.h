/* Sums of rows, and additions to rows. Part of routines.h. */

enum { STRIP = FE_STRIP };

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

/* Request a strip of a row. Between the arithmetic, the requests overlap with it. */
INLINE void fetch_strip(const float *row, int whole, int tail) {
  UNROLL for (int k = 0; k < whole; k++)
    if (k * LANES % FE_MAX_LANES == 0) fe_prefetch_far(row + k * LANES);
  if (tail && whole * LANES % FE_MAX_LANES == 0) fe_prefetch_far(row + whole * LANES);
  fe_prefetch_far(row + whole * LANES + tail - 1);
}

INLINE void sum_strip(float *total, float *const *rows, const float *weights, int count,
                      float scale, float *const *ahead, int ahead_count, ptrdiff_t at, int whole,
                      int tail) {
  vec sum[STRIP], last = splat(0);
  UNROLL for (int k = 0; k < whole; k++) sum[k] = splat(0);
  for (int i = 0; i < count; i++) {
    const float *row = rows[i] + at;
    if (i < ahead_count) fetch_strip(ahead[i] + at, whole, tail);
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
  EACH_STRIP(width, sum_strip(total, rows, weights, count, scale, NULL, 0, at, whole, tail));
}

ROUTINE void sum_and_fetch(float *total, float *const *rows, int count, int width, float scale,
                           float *const *ahead, int ahead_count) {
  EACH_STRIP(width,
             sum_strip(total, rows, NULL, count, scale, ahead, ahead_count, at, whole, tail));
}

INLINE void add_strip(float *const *rows, int count, const float *step, float scale,
                      float *const *ahead, int ahead_count, ptrdiff_t at, int whole, int tail) {
  vec change[STRIP], last = splat(0);
  UNROLL for (int k = 0; k < whole; k++)
    change[k] = multiply(load(step + at + k * LANES, LANES), splat(scale));
  if (tail) last = multiply(load(step + at + whole * LANES, tail), splat(scale));
  for (int i = 0; i < count; i++) {
    float *row = rows[i] + at;
    if (i < ahead_count) fetch_strip(ahead[i] + at, whole, tail);
    UNROLL for (int k = 0; k < whole; k++)
      store(row + k * LANES, add(load(row + k * LANES, LANES), change[k]), LANES);
    if (tail) store(row + whole * LANES, add(load(row + whole * LANES, tail), last), tail);
  }
}

ROUTINE void add_to_rows(float *const *rows, int count, const float *step, int width,
                         float scale) {
  EACH_STRIP(width, add_strip(rows, count, step, scale, NULL, 0, at, whole, tail));
}

ROUTINE void add_and_fetch(float *const *rows, int count, const float *step, int width, float scale,
                           float *const *ahead, int ahead_count) {
  EACH_STRIP(width, add_strip(rows, count, step, scale, ahead, ahead_count, at, whole, tail));
}

/* A window's sum is the difference of two running sums, so its length costs no time or branch. */
INLINE void window_strip(const FeWindow *windows, int count, float *const *rows, int row_count,
                         vec *running, ptrdiff_t at, int whole, int tail) {
  const int size = whole + (tail > 0);
  vec sum[STRIP];
  UNROLL for (int k = 0; k < size; k++) running[k] = sum[k] = splat(0);
  for (ptrdiff_t i = 0; i < row_count; i++) {
    const float *row = rows[i] + at;
    UNROLL for (int k = 0; k < size; k++) {
      sum[k] = add(sum[k], load(row + k * LANES, k < whole ? LANES : tail));
      running[(i + 1) * size + k] = sum[k];
    }
  }
  for (int i = 0; i < count; i++) {
    const FeWindow window = windows[i];
    const vec *begin = running + window.begin * size, *end = running + window.end * size;
    UNROLL for (int k = 0; k < size; k++) {
      const int lanes = k < whole ? LANES : tail;
      const ptrdiff_t place = at + k * LANES;
      const vec around = subtract(subtract(end[k], begin[k]), load(window.minus + place, lanes));
      store(window.to + place,
            multiply(add(around, load(window.plus + place, lanes)), splat(window.scale)), lanes);
    }
  }
}

ROUTINE void sum_windows(const FeWindow *windows, int count, float *const *rows, int row_count,
                         int width, float *scratch) {
  EACH_STRIP(width, window_strip(windows, count, rows, row_count, (vec *)scratch, at, whole, tail));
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
