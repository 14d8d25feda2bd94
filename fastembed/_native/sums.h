/* Sums of rows, and additions to rows. Part of routines.h. */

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

/* One row enters a running sum and one leaves it, so a window's length costs no time. */
INLINE void window_strip(FeWindows windows, int adds, ptrdiff_t at, int whole, int tail) {
  const int size = whole + (tail > 0);
  const ptrdiff_t reach = windows.reach;
  float *const *rows = windows.rows;
  const float *weights = windows.weights;
  vec sum[STRIP];
  UNROLL for (int k = 0; k < size; k++)
    sum[k] = load(windows.start + at + k * LANES, k < whole ? LANES : tail);
  for (ptrdiff_t i = 0; i < 2 * reach; i++)
    UNROLL for (int k = 0; k < size; k++)
      sum[k] = multiply_add(load(rows[i] + at + k * LANES, k < whole ? LANES : tail),
                            splat(weights[i]), sum[k]);
  for (int i = 0; i < windows.count; i++, rows++, weights++) {
    const float *last = rows[2 * reach] + at, *centre = rows[reach] + at, *first = rows[0] + at;
    const vec entering = splat(weights[2 * reach]), own = splat(weights[reach]);
    const vec leaving = splat(weights[0]), scale = splat(windows.scales[i]);
    float *const to = windows.to[i] + at;
    UNROLL for (int k = 0; k < size; k++) {
      const int lanes = k < whole ? LANES : tail, place = k * LANES;
      const vec all = multiply_add(load(last + place, lanes), entering, sum[k]);
      const vec around = subtract(all, multiply(load(centre + place, lanes), own));
      sum[k] = subtract(all, multiply(load(first + place, lanes), leaving));
      store(to + place, adds ? multiply_add(around, scale, load(to + place, lanes))
                             : multiply(around, scale), lanes);
    }
  }
}

ROUTINE void sum_windows(const FeWindows *windows, int width) {
  if (windows->adds) EACH_STRIP(width, window_strip(*windows, 1, at, whole, tail));
  else EACH_STRIP(width, window_strip(*windows, 0, at, whole, tail));
}

INLINE void compare_column(vec *sums, const float *shared, const float *mine, const float *base,
                           int lanes) {
  const vec old = load(base, lanes), change = subtract(load(mine, lanes), old);
  sums[0] = multiply_add(change, subtract(load(shared, lanes), old), sums[0]);
  sums[1] = multiply_add(change, change, sums[1]);
}

INLINE void merge_column(float *shared, float *mine, float *base, float *added, vec share, int lanes) {
  const vec change = multiply(subtract(load(mine, lanes), load(base, lanes)), share);
  const vec merged = add(load(shared, lanes), change);
  store(added, change, lanes);
  store(shared, merged, lanes);
  store(mine, merged, lanes);
  store(base, merged, lanes);
}

ROUTINE void merge_row(float *shared, float *mine, float *base, float *added, int width,
                       float allowance) {
  float share = 1, found[STRIDE];
  if (allowance) {
    vec sums[GROUP];
    UNROLL for (int j = 0; j < GROUP; j++) sums[j] = splat(0);
    EACH_COLUMN(0, width, compare_column(sums, shared + at, mine + at, base + at, lanes));
    store_sums(found, sums);
    share -= found[0] / (found[1] + allowance);
    share = share < 0 ? 0 : share > 1 ? 1 : share;
  }
  EACH_COLUMN(0, width, merge_column(shared + at, mine + at, base + at, added + at, splat(share), lanes));
}
