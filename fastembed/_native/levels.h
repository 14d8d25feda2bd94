/* The vector routines. routines.h defines them once; each level's file compiles them. */
#ifndef FE_LEVELS_H
#define FE_LEVELS_H

#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__) || defined(_M_X64)
#define FE_X86 1
#elif defined(__aarch64__) || defined(_M_ARM64)
#define FE_ARM 1
#endif

#if defined(__GNUC__) || defined(__clang__)
#define fe_prefetch(address) __builtin_prefetch(address)
#define fe_prefetch_far(address) __builtin_prefetch(address, 0, 2) /* to the second-level cache */
#elif defined(_M_X64)
#include <xmmintrin.h>
#define fe_prefetch(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#define fe_prefetch_far(address) _mm_prefetch((const char *)(address), _MM_HINT_T1)
#else
#define fe_prefetch(address) ((void)0)
#define fe_prefetch_far(address) ((void)0)
#endif

/* A line that another core wrote last would take one trip to be read, and a second to be owned.
   Compilers emit this instruction only if asked to, though any x86-64 CPU accepts it. */
#if defined(FE_X86) && defined(__clang__) /* which may refuse an address as an operand */
#define fe_prefetch_to_write(address) __asm__("prefetchw %0" : : "m"(*(const char *)(address)))
#elif defined(FE_X86) && defined(__GNUC__)
#define fe_prefetch_to_write(address) __asm__("prefetchw %a0" : : "p"(address))
#elif defined(__GNUC__) || defined(__clang__)
#define fe_prefetch_to_write(address) __builtin_prefetch(address, 1)
#else
#define fe_prefetch_to_write fe_prefetch
#endif

enum {
  FE_MAX_HIDDEN = 16, /* hidden vectors in one block */
  FE_BLOCK = 4,       /* a tile's products are computed for four rows by four at a time */
  FE_TILE = 32,       /* the most hidden vectors in a tile */
  FE_TILE_NEGATIVES = 80, /* the most negatives that they share */
  FE_TILE_COLUMNS = 16,   /* the most targets that each meets */
  FE_QUERIES = 64,    /* the most queries that meet shared candidates in one call */
  FE_SAMPLED = 8,     /* slopes of a tile that its caller sees */
  FE_GROUP = 6,       /* output rows at a time: two hidden vectors against six fill 16 registers */
  FE_STRIDE = 8,      /* floats kept for one hidden vector's scores against a group */
  FE_QUEUE = 16,      /* groups that wait to step together */
  FE_MAX_LANES = 16,  /* floats in the widest register, and in a cache line */
  FE_CELL_BLOCK = 5,  /* cells of one context that step together; with its length, six sums */
  FE_CELLS = 1024,    /* cells in one call, at most */
  FE_CENTROIDS = 256, /* so that a code is one byte */
  FE_POINTS = 64,     /* coded in one call */
  FE_PANEL = 32,      /* queries that are scored together */
  FE_BYTE_ROWS = 64,  /* rows of bytes that are scored together */
  FE_MAX_LEVELS = 3
};

/* What blocks report, summed until the caller clears it. */
typedef struct {
  float squared_scores[FE_MAX_LANES]; /* huge or NaN once a run diverges */
  double loss;
  int wants_loss;
} FeTotals;

/* A window of 2 * reach + 1 rows slides along a list, and leaves out its centre. For the i-th,
   to[i] becomes or gains scales[i] * (start + the weighted sum of its rows). */
typedef struct {
  float **to, **rows;
  const float *scales, *weights, *start;
  int count, reach, adds;
} FeWindows;

/* Hidden vectors that all meet one set of noise, and `columns` targets each. In a band, each block
   of them meets the same targets, and the next block begins one block further on in their list.
   Otherwise each has its own. `size`, `negatives` and a band's `columns` are whole blocks. */
typedef struct {
  int size, negatives, columns, is_band;
  float **inputs;         /* rows that step in place; or NULL, and `steps` are set to the steps */
  float *hidden[FE_TILE]; /* copies of the inputs, if there are any */
  float *steps[FE_TILE], scales[FE_TILE]; /* of each step */
  int begins[FE_TILE], ends[FE_TILE];     /* the columns that are its pairs */
  float pairs[FE_TILE];                   /* the sum of their weights */
  const float *weights; /* of the columns; in a band, each neighbour in a block reads one earlier */
  float **targets;      /* this list and the next can be read for FE_TILE_COLUMNS past their ends */
  const int32_t *target_ids;
  float *noise[FE_TILE_NEGATIVES + FE_TILE_COLUMNS];
  int32_t noise_ids[FE_TILE_NEGATIVES];
  float noise_weight; /* of one negative for one pair */
  int redraws;        /* noise that is a pair's target is replaced for it, rather than skipped */
  /* For the control variate of noise.pxd. Each hidden vector's step gains pairs * usual_slope * rate
     times the excess, and the usual noise moves by `pace` times the excess. */
  float noise_levels[FE_TILE_NEGATIVES], *excess_noise, *usual_noise, usual_slope, pace;
  float sampled_slopes[FE_SAMPLED]; /* set to the middle hidden vector's, for its first negatives */
  float **ahead; /* rows to prefetch meanwhile */
  int ahead_count;
} FeTile;

/* A single hidden vector and a group of output rows. Then step = start + the hidden vector's step. */
typedef struct {
  float *hidden, *start, *step, *outputs[FE_GROUP];
  int size;
} FeGroup;

/* One group's step is a long chain of waits. Several at once keep the CPU busy. */
typedef struct {
  FeGroup groups[FE_QUEUE];
  float signs[FE_QUEUE * FE_STRIDE]; /* 0 beyond each group's size */
  int count;
} FeQueue;

/* Queries that each pick an answer among the same candidates; query i's is number `first + i`.
   `size` is whole blocks, and `count` a multiple of FE_MAX_LANES. */
typedef struct {
  float **queries, **query_pulls, **candidates, **candidate_pulls;
  float *offsets; /* size by count, which are added to the scores */
  float *scores;  /* room for 2 * FE_QUERIES * (count + FE_QUERIES) */
  int size, count, first;
  float scale; /* of each dot product */
} FeChoice;

/* One entry of a co-occurrence matrix. */
typedef struct {
  int32_t word, context;
  float count;
} FeCell;

/* What GloVe keeps beside a row: its bias, AdaGrad's sums for both, and a scale for its steps. */
typedef struct {
  float bias, bias_squares, squares, lock;
} FeRowState;

typedef struct {
  float *rows;
  FeRowState *states;
} FeFactor;

/* A cell weighs min(1, count / x_max) ** exponent. */
typedef struct {
  FeFactor words, contexts;
  int width, skips_diagonal;
  float rate, log_x_max, exponent;
} FeFit;

/* A row is `width` floats at any address; nothing past its end is read or written. */
typedef struct {
  const char *name;
  /* One logistic SGD step on every pair of m hidden vectors and n output rows. signs[j] is 1
     if output j is real, -1 if it is noise and 0 to skip it. The step for hidden[i] is added
     to steps[i], which may be the same row. */
  void (*logistic_block)(float *const *hidden, float *const *steps, int m,
                         float *const *outputs, const float *signs, int n, int width,
                         float rate, FeTotals *totals);
  /* The same step for a tile, with every product scored before any row steps. */
  void (*logistic_tile)(FeTile *tile, int width, float rate, FeTotals *totals);
  /* The same step for each group, all scored before any steps. Frozen outputs are only read. */
  void (*logistic_queue)(const FeQueue *queue, int width, float rate, int is_frozen,
                         FeTotals *totals);
  /* One SGD step on the softmax over n output rows. `scores` has room for n + FE_MAX_LANES. */
  void (*softmax_step)(float *hidden, float *step, float *const *outputs, int n, int target,
                       int width, float rate, float *scores, FeTotals *totals);
  /* Returns the queries' summed loss, and subtracts its gradient from each vector's pull. */
  float (*shared_softmax)(const FeChoice *choice, int width);
  /* One AdaGrad step for each cell, toward the logarithm of its count. Returns the summed loss. */
  float (*fit_cells)(const FeFit *fit, const FeCell *cells, int count);
  /* scores[j] = hidden . outputs[j], with the same room */
  void (*score_rows)(float *scores, float *hidden, float *const *outputs, int n, int width);
  /* total = scale * (sum of the rows, each times its weight unless `weights` is NULL) */
  void (*sum_rows)(float *total, float *const *rows, const float *weights, int count, int width,
                   float scale);
  /* each row += scale * step */
  void (*add_to_rows)(float *const *rows, int count, const float *step, int width, float scale);
  /* The same two, while they request the rows `ahead`, of which there are at most `count`. */
  void (*sum_and_fetch)(float *total, float *const *rows, int count, int width, float scale,
                        float *const *ahead, int ahead_count);
  void (*add_and_fetch)(float *const *rows, int count, const float *step, int width, float scale,
                        float *const *ahead, int ahead_count);
  void (*sum_windows)(const FeWindows *windows, int width);
  /* added = share * (mine - base); shared += added; then mine = base = shared. The share is 1,
     unless there is an allowance; see rows.pxd. */
  void (*merge_row)(float *shared, float *mine, float *base, float *added, int width,
                    float allowance);
  /* dots[i] = row i . query, and squares[i] = row i . row i */
  void (*dots_and_squares)(const float *matrix, ptrdiff_t count, int width, const float *query,
                           float *dots, float *squares);
  /* scores[i * FE_PANEL + q] = scales[i] * row i . query q, whose k-th value is
     panel[k * FE_PANEL + q]; tops[q] is its highest. `scores` has room for a multiple of 6 rows. */
  void (*score_panel)(float *scores, float *tops, const float *matrix, const float *scales,
                      int count, int width, const float *panel);
  /* codes[p] = the centroid nearest to point p, whose k-th value is points[k * FE_POINTS + p] */
  void (*nearest_centroids)(uint8_t *codes, const float *points, const float *centroids,
                            int width);
  /* dots[i] = row i of a block of bytes . query; see bytes.h */
  void (*byte_dots)(float *dots, const int32_t *block, int quarter, const float *query);
  /* Add the nth ASCII letter to the hash that starts at each place. Its feature is made even if
     fewer than n letters are `left` of the word there. */
  void (*extend_ngrams)(uint32_t *features, uint32_t *codes, const uint8_t *letters,
                        const uint8_t *left, int count, int n, uint32_t buckets);
} FeLevel;

extern const FeLevel fe_portable, fe_avx2, fe_avx512, fe_neon;

/* Lists the levels that this CPU and system can run, fastest first; returns their number. */
int fe_supported_levels(const FeLevel *levels[FE_MAX_LEVELS]);

#endif
