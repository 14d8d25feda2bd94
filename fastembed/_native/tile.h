/* The dense tile: scoring and both updates as small matrix products. Part of routines.h.
 *
 * With hidden vectors H, the rows O that they meet, and a weight for each product, a step is
 *
 *   S = rate * weights / (1 + exp(signs * H O'))      H += S O      O += S' H
 *
 * A real pair has a positive weight and sign, and noise has negative ones. See scores_to_slopes. */

enum {
  BLOCK = FE_BLOCK,
  PITCH = FE_TILE_NEGATIVES + FE_TILE_COLUMNS + FE_MAX_LANES, /* between rows of scores */
  SCORED = REGISTERS >= 32 ? 4 : 2, /* hidden vectors whose sums with a block fit in registers */
  SUMMED = REGISTERS >= 32 ? 4 : 3  /* likewise, registers' worth of a block's rows */
};

/* Rows are requested a few at a time, so that waiting for them overlaps with the arithmetic. */
typedef struct {
  float *const *next, *const *end;
  int each_time, width;
} Fetch;

INLINE void fetch_some(Fetch *fetch) {
  for (int i = 0; i < fetch->each_time && fetch->next < fetch->end; i++) {
    const float *row = *fetch->next++;
    const float *last = row + fetch->width - 1;
    for (; row + 3 * FE_MAX_LANES < last; row += 4 * FE_MAX_LANES)
      UNROLL for (int k = 0; k < 4; k++) fe_prefetch_to_write(row + k * FE_MAX_LANES);
    UNROLL for (int k = 0; k < 3; k++)
      if (row + k * FE_MAX_LANES < last) fe_prefetch_to_write(row + k * FE_MAX_LANES);
    fe_prefetch_to_write(last);
  }
}

INLINE void score_block_column(vec *sums, float *const *hidden, float *const *rows, ptrdiff_t at,
                               int lanes) {
  vec h[SCORED];
  UNROLL for (int i = 0; i < SCORED; i++) h[i] = load(hidden[i] + at, lanes);
  UNROLL for (int j = 0; j < BLOCK; j++) {
    vec row = load(rows[j] + at, lanes);
    LOAD_ONCE(row);
    UNROLL for (int i = 0; i < SCORED; i++)
      sums[i * BLOCK + j] = multiply_add(h[i], row, sums[i * BLOCK + j]);
  }
}

/* scores[i * PITCH + j] = hidden[i] . rows[j], for a block of hidden vectors and n rows. */
INLINE void score_block(float *scores, float *const *hidden, float *const *rows, int n, int width,
                        Fetch *fetch) {
  for (int j = 0; j < n; j += BLOCK) {
    fetch_some(fetch);
    for (int i = 0; i < BLOCK; i += SCORED) {
      vec sums[SCORED * BLOCK];
      UNROLL for (int k = 0; k < SCORED * BLOCK; k++) sums[k] = splat(0);
      EACH_COLUMN(0, width, score_block_column(sums, hidden + i, rows + j, at, lanes));
      store_fours(scores + i * PITCH + j, PITCH, sums, SCORED);
    }
  }
}

/* A block of rows `to`, each of which takes the sum of n `rows` times their slopes for it. Each block
   of those finds its slopes `skip` after the last's. */
typedef struct {
  float *const *to, *const *rows;
  const float *slopes;
  int n, skip;
  /* For hidden vectors only: the first one's place in the tile, and their shares of its excess. */
  const FeTile *tile;
  int first;
  const float *shares;
} Product;

/* Who steps. Outputs find their slopes in a column of scores, and the others in a row. Only a tile's
   hidden vectors have an excess, scales and targets of their own. */
enum { HIDDEN, OUTPUTS, QUERIES };

/* Hidden vectors' own targets step here, while both are at hand. */
INLINE void own_strip(vec sums[BLOCK][SUMMED], const Product *product, ptrdiff_t at, int size,
                      int last_lanes) {
  const int columns = product->tile->columns;
  float *const *targets = product->tile->targets + product->first * columns;
  float *const *hidden = product->tile->hidden + product->first;
  for (int j = 0; j < columns; j++)
    UNROLL for (int i = 0; i < BLOCK; i++) {
      const vec slope = splat(product->slopes[i * PITCH + product->n + j]);
      float *const target = targets[i * columns + j] + at, *const own = hidden[i] + at;
      UNROLL for (int c = 0; c < size; c++) {
        const int lanes = c + 1 < size ? LANES : last_lanes;
        const vec old = load(target + c * LANES, lanes);
        sums[i][c] = multiply_add(slope, old, sums[i][c]);
        store(target + c * LANES, multiply_add(slope, load(own + c * LANES, LANES), old), lanes);
      }
    }
}

INLINE void product_strip(const Product *product, int who, ptrdiff_t at, int size, int last_lanes) {
  vec sums[BLOCK][SUMMED];
  const float *slopes = product->slopes;
  UNROLL for (int i = 0; i < BLOCK; i++)
    UNROLL for (int c = 0; c < size; c++) {
      sums[i][c] = splat(0);
      if (who != HIDDEN) continue;
      const vec excess = load(product->tile->excess_noise + at + c * LANES, LANES);
      sums[i][c] = multiply(splat(product->shares[i]), excess);
    }
  for (int first = 0; first < product->n; first += BLOCK, slopes += product->skip) {
    UNROLL for (int j = 0; j < BLOCK; j++) {
      const float *row = product->rows[first + j] + at;
      vec values[SUMMED];
      UNROLL for (int c = 0; c < size; c++) {
        values[c] = load(row + c * LANES, c + 1 < size ? LANES : last_lanes);
        LOAD_ONCE(values[c]);
      }
      UNROLL for (int i = 0; i < BLOCK; i++) {
        const vec slope = splat(slopes[who == OUTPUTS ? j * PITCH + i : i * PITCH + j]);
        UNROLL for (int c = 0; c < size; c++) sums[i][c] = multiply_add(slope, values[c], sums[i][c]);
      }
    }
  }
  if (who == HIDDEN && !product->tile->is_band) own_strip(sums, product, at, size, last_lanes);
  const int adds = who != HIDDEN || product->tile->inputs;
  /* Each row is read after the last is written, so that one that comes twice gets both changes. */
  UNROLL for (int i = 0; i < BLOCK; i++) {
    float *const to = product->to[i] + at;
    const float scale = who != HIDDEN ? 1 : product->tile->scales[product->first + i];
    if (scale != 1)
      UNROLL for (int c = 0; c < size; c++) sums[i][c] = multiply(sums[i][c], splat(scale));
    UNROLL for (int c = 0; c < size; c++) {
      const int lanes = c + 1 < size ? LANES : last_lanes;
      store(to + c * LANES, adds ? add(sums[i][c], load(to + c * LANES, lanes)) : sums[i][c], lanes);
    }
  }
}

#define PRODUCT_CASE(N)                                                                  \
  case N:                                                                                \
    if (N > SUMMED) break;                                                               \
    if (rest >= N * LANES) product_strip(product, who, at, N, LANES);                    \
    else if (LANES > 4 && rest % LANES == 4) product_strip(product, who, at, N, 4);  \
    else product_strip(product, who, at, N, rest & (LANES - 1));                         \
    break

INLINE void add_product(const Product *product, int who, int width, Fetch *fetch) {
  for (int at = 0, size; at < width; at += size * LANES) {
    /* The last two strips share their columns evenly: a narrow one idles the CPU. */
    const int rest = width - at, left = (rest + LANES - 1) / LANES;
    size = left <= SUMMED ? left : left < 2 * SUMMED ? (left + 1) / 2 : SUMMED;
    fetch_some(fetch);
    switch (size) { PRODUCT_CASE(1); PRODUCT_CASE(2); PRODUCT_CASE(3); PRODUCT_CASE(4); }
  }
}

/* The slopes are a row of scores for each of `to`. */
OUTLINE void step_hidden(const Product *product, int width, Fetch *fetch) {
  add_product(product, HIDDEN, width, fetch);
}

/* The slopes are a column of scores for each of `to`, which step in place. */
OUTLINE void step_outputs(const Product *product, int width, Fetch *fetch) {
  add_product(product, OUTPUTS, width, fetch);
}

INLINE void score_own_column(vec *sums, float *const *hidden, float *const *targets, int pitch,
                             ptrdiff_t at, int lanes) {
  UNROLL for (int i = 0; i < BLOCK; i++)
    sums[i] = multiply_add(load(hidden[i] + at, lanes), load(targets[i * pitch] + at, lanes), sums[i]);
}

/* A block of hidden vectors, each against n targets of its own. */
INLINE void score_own(float *scores, float *const *hidden, float *const *targets, int n, int width) {
  for (int j = 0; j < n; j++) {
    vec sums[GROUP];
    float found[STRIDE];
    UNROLL for (int i = 0; i < GROUP; i++) sums[i] = splat(0);
    EACH_COLUMN(0, width, score_own_column(sums, hidden, targets + j, n, at, lanes));
    store_sums(found, sums);
    UNROLL for (int i = 0; i < BLOCK; i++) scores[i * PITCH + j] = found[i];
  }
}

/* Where the targets of hidden vector i begin. */
INLINE int first_target(const FeTile *tile, int i) {
  return tile->is_band ? i / BLOCK * BLOCK : i * tile->columns;
}

/* Each pair takes the noise that is its own target out of its hidden vector's weights. To draw
   again, it gives that weight to the other noise, which is a fair draw from the other words. */
OUTLINE void spare_target(const FeTile *tile, float *all_weights, int target) {
  const int n = tile->negatives;
  int hits = 0;
  for (int k = 0; k < n; k++) hits += tile->noise_ids[k] == tile->target_ids[target];
  const float others = tile->redraws && hits < n ? (float)hits / (hits - n) : 0;
  const int after = tile->is_band ? (target & -BLOCK) + BLOCK : target / tile->columns + 1;
  for (int i = (after < tile->size ? after : tile->size) - 1; i >= 0; i--) {
    const int column = target - first_target(tile, i);
    if (column >= tile->columns) break;
    float *const weights = all_weights + i * PITCH;
    const float share = weights[n + column] * tile->noise_weight;
    for (int k = 0; k < n; k++)
      weights[k] += tile->noise_ids[k] == tile->target_ids[target] ? share : share * others;
  }
}

/* How often each product counts: positive for a real pair, and negative for noise. */
INLINE void weigh_products(const FeTile *tile, float *weights, int targets) {
  static const float places[FE_MAX_LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const int n = tile->negatives;
  for (int i = 0; i < tile->size; i++) {
    float *row = weights + i * PITCH;
    const float *band = tile->weights - (tile->is_band ? i % BLOCK : 0);
    const vec noise = splat(-tile->pairs[i] * tile->noise_weight);
    for (int at = 0; at < n; at += LANES) store(row + at, noise, LANES);
    for (int at = 0; at < tile->columns; at += LANES) {
      const vec place = load(places, LANES);
      const vec inside = minimum(subtract(place, splat((float)(tile->begins[i] - at - 1))),
                                 subtract(splat((float)(tile->ends[i] - at)), place));
      const vec is_inside = maximum(minimum(inside, splat(1)), splat(0));
      store(row + n + at, multiply(is_inside, load(band + at, LANES)), LANES);
    }
  }
  for (int first = 0; first < targets; first += FE_MAX_LANES) {
    int32_t hits[FE_MAX_LANES] = {0}, any = 0; /* plain loops, which compilers vectorise */
    for (int k = 0; k < n; k += BLOCK)
      for (int j = 0; j < FE_MAX_LANES; j++) {
        const int32_t id = tile->target_ids[first + j], *noise = tile->noise_ids + k;
        hits[j] |= (id == noise[0]) | (id == noise[1]) | (id == noise[2]) | (id == noise[3]);
      }
    for (int j = 0; j < FE_MAX_LANES; j++) any |= hits[j] << j;
    for (int j = first; any && j < targets; j++, any >>= 1)
      if (any & 1) spare_target(tile, weights, j);
  }
}

/* As scores_to_slopes, but each product has a weight, whose sign tells noise from real pairs. */
INLINE void weighted_slopes(float *scores, const float *weights, int m, int negatives, int n,
                            float rate, FeTotals *totals) {
  vec squared_scores = load(totals->squared_scores, LANES), loss = splat(0);
  float signs[PITCH];
  for (int at = 0; at < n + LANES; at += BLOCK)
    UNROLL for (int j = 0; j < BLOCK; j++) signs[at + j] = (float)((at < n) - 2 * (at < negatives));
  for (int first = 0; first < n; first += LANES) {
    const int lanes = n - first < LANES ? n - first : LANES;
    const vec sign = load(signs + first, LANES);
    for (int at = first; at < m * PITCH; at += PITCH) {
      const vec margin = multiply(sign, load(scores + at, lanes)), weight = load(weights + at, lanes);
      squared_scores = multiply_add(margin, margin, squared_scores);
      if (totals->wants_loss) loss = multiply_add(multiply(weight, sign), logistic_loss(margin), loss);
      store(scores + at, divide(multiply(weight, splat(rate)), add(splat(1), exponential(margin))), LANES);
    }
  }
  store(totals->squared_scores, squared_scores, LANES);
  if (totals->wants_loss) totals->loss += lane_sum(loss);
}

INLINE void follow_column(float *excess, float *usual, vec pace, int lanes) {
  const vec old = load(usual, lanes), gap = subtract(load(excess, lanes), old);
  store(excess, gap, lanes);
  store(usual, multiply_add(gap, pace, old), lanes);
}

/* The excess is how far this set's usual push is from the running mean of earlier sets'. */
INLINE void find_excess(FeTile *tile, int width) {
  float *const excess = tile->excess_noise, *const usual = tile->usual_noise;
  sum_rows(excess, tile->noise, tile->noise_levels, tile->negatives, width, 1.0f / tile->negatives);
  EACH_COLUMN(0, width, follow_column(excess + at, usual + at, splat(tile->pace), lanes));
}

INLINE void copy_column(float *const *to, float *const *from, ptrdiff_t at, int lanes) {
  UNROLL for (int i = 0; i < BLOCK; i++) store(to[i] + at, load(from[i] + at, lanes), LANES);
}

INLINE void copy_inputs(const FeTile *tile, int first, int width) {
  float *to[BLOCK], *from[BLOCK];
  if (!tile->inputs) return;
  UNROLL for (int i = 0; i < BLOCK; i++) to[i] = tile->hidden[first + i], from[i] = tile->inputs[first + i];
  EACH_COLUMN(0, width, copy_column(to, from, at, lanes));
}

ROUTINE void logistic_tile(FeTile *tile, int width, float rate, FeTotals *totals) {
  ALIGNED float scores[FE_TILE * PITCH], weights[FE_TILE * PITCH], shares[FE_TILE];
  const int m = tile->size, negatives = tile->negatives, columns = tile->columns;
  const int targets = first_target(tile, m - 1) + columns;
  const int shared = negatives + tile->is_band * columns;
  const int products = (m + negatives + tile->is_band * targets) / BLOCK;
  const int turns = m / BLOCK * (shared / BLOCK) + products * (1 + (width - 1) / (SUMMED * LANES));
  Fetch fetch = {tile->ahead, tile->ahead + tile->ahead_count, 1 + tile->ahead_count / turns, width};
  float *const *hidden = tile->hidden, *const *steps = tile->inputs ? tile->inputs : tile->steps;
  float **band = tile->noise + negatives; /* a block's targets follow the noise, to make one list */
  copy_inputs(tile, 0, width);
  weigh_products(tile, weights, targets);
  find_excess(tile, width);
  for (int i = 0; i < m; i++) shares[i] = tile->pairs[i] * tile->usual_slope * rate;
  for (int i = 0; i < m; i += BLOCK) {
    float *const *own = tile->targets + first_target(tile, i);
    if (i + BLOCK < m) copy_inputs(tile, i + BLOCK, width); /* while this block is scored */
    if (tile->is_band) memcpy(band, own, FE_TILE_COLUMNS * sizeof *band);
    else score_own(scores + i * PITCH + negatives, hidden + i, own, columns, width);
    score_block(scores + i * PITCH, hidden + i, tile->noise, shared, width, &fetch);
  }
  weighted_slopes(scores, weights, m, negatives, negatives + columns, rate, totals);
  memcpy(tile->sampled_slopes, scores + m / 2 * PITCH, sizeof tile->sampled_slopes);
  for (int i = 0; i < m; i += BLOCK) {
    if (tile->is_band) memcpy(band, tile->targets + i, FE_TILE_COLUMNS * sizeof *band);
    const float *slopes = scores + i * PITCH;
    step_hidden(&(Product){steps + i, tile->noise, slopes, shared, BLOCK, tile, i, shares + i},
                width, &fetch);
  }
  for (int k = 0; k < negatives; k += BLOCK)
    step_outputs(&(Product){tile->noise + k, hidden, scores + k, m, BLOCK * PITCH}, width, &fetch);
  for (int j = 0; j < targets && tile->is_band; j += BLOCK) { /* which hidden[first:last] have met */
    const int first = j < columns ? 0 : j - columns + BLOCK, last = j < m ? j + BLOCK : m;
    const float *slopes = scores + first * PITCH + negatives + j - first;
    const int skip = BLOCK * PITCH - BLOCK; /* the next block has them one block earlier */
    step_outputs(&(Product){tile->targets + j, hidden + first, slopes, last - first, skip}, width,
                 &fetch);
  }
}
