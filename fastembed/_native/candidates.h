/* The softmax over shared candidates, on the tile's products. Part of routines.h.
 *
 * With queries Q and candidates C, P is the softmax of each row of scale * Q C' + offsets. A query
 * loses -ln of its answer's entry. With a 1 in Y for each answer, minus the gradients are
 *
 *   S = scale * (Y - P)      for Q: S C      for C: S' Q
 *
 * The tile's routines need rows of scores that are PITCH apart, so those are kept in panels. */

enum { PANEL = FE_QUERIES, PANEL_FLOATS = FE_QUERIES * PITCH };

INLINE float *score_at(const FeChoice *choice, int query, int candidate) {
  return choice->scores + candidate / PANEL * PANEL_FLOATS + query * PITCH + candidate % PANEL;
}

INLINE int panel_size(const FeChoice *choice, int first) {
  return choice->count - first < PANEL ? choice->count - first : PANEL;
}

/* Replaces a query's dot products by its row of S, and returns its loss. */
INLINE float choice_slopes(const FeChoice *choice, int query) {
  const int count = choice->count;
  const float *offsets = choice->offsets + (ptrdiff_t)query * count;
  float lane[LANES], top = -INFINITY, *const own = score_at(choice, query, choice->first + query);
  vec highest = splat(top), sum = splat(0);
  for (int j = 0; j < count; j += LANES) {
    float *const at = score_at(choice, query, j);
    const vec score = multiply_add(load(at, LANES), splat(choice->scale), load(offsets + j, LANES));
    highest = maximum(highest, score);
    store(at, score, LANES);
  }
  store(lane, highest, LANES);
  for (int k = 0; k < LANES; k++) top = lane[k] > top ? lane[k] : top;
  const float gap = top - *own;
  for (int j = 0; j < count; j += LANES) {
    float *const at = score_at(choice, query, j);
    const vec weight = exponential(subtract(load(at, LANES), splat(top)));
    sum = add(sum, weight);
    store(at, weight, LANES);
  }
  const float total = lane_sum(sum);
  for (int j = 0; j < count; j += LANES) {
    float *const at = score_at(choice, query, j);
    store(at, multiply(load(at, LANES), splat(-choice->scale / total)), LANES);
  }
  *own += choice->scale;
  return gap + logf(total);
}

OUTLINE void step_queries(const Product *product, int width, Fetch *fetch) {
  add_product(product, QUERIES, width, fetch);
}

ROUTINE float shared_softmax(const FeChoice *choice, int width) {
  const int m = choice->size;
  Fetch nothing = {NULL, NULL, 0, width};
  float loss = 0;
  for (int j = 0; j < choice->count; j += PANEL)
    for (int i = 0; i < m; i += BLOCK)
      score_block(score_at(choice, i, j), choice->queries + i, choice->candidates + j,
                  panel_size(choice, j), width, &nothing);
  for (int i = 0; i < m; i++) loss += choice_slopes(choice, i);
  for (int j = 0; j < choice->count; j += PANEL) {
    const int n = panel_size(choice, j);
    for (int i = 0; i < m; i += BLOCK)
      step_queries(&(Product){choice->query_pulls + i, choice->candidates + j,
                              score_at(choice, i, j), n, BLOCK}, width, &nothing);
    for (int k = j; k < j + n; k += BLOCK)
      step_outputs(&(Product){choice->candidate_pulls + k, choice->queries, score_at(choice, 0, k),
                              m, BLOCK * PITCH}, width, &nothing);
  }
  return loss;
}
