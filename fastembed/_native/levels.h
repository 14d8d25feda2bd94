/* The vector routines. routines.h defines them once; each level's file compiles them. */
#ifndef FE_LEVELS_H
#define FE_LEVELS_H

#include <stddef.h>

#if defined(__x86_64__) || defined(_M_X64)
#define FE_X86 1
#elif defined(__aarch64__) || defined(_M_ARM64)
#define FE_ARM 1
#endif

enum {
  FE_MAX_HIDDEN = 16, /* hidden vectors in one block */
  FE_MAX_LANES = 16,  /* floats in the widest register, and in a cache line */
  FE_MAX_LEVELS = 3
};

/* What blocks report, summed until the caller clears it. */
typedef struct {
  float energy[FE_MAX_LANES]; /* squared scores: huge or NaN once a run diverges */
  double loss;
  int wants_loss;
} FeTotals;

/* A row is `width` floats at any address; nothing past its end is read or written. */
typedef struct {
  const char *name;
  /* One logistic SGD step on every pair of m hidden vectors and n output rows. signs[j] is 1
     if output j is real, -1 if it is noise and 0 to skip it. The step for hidden[i] is added
     to steps[i], which may be the same row. */
  void (*logistic_block)(float *const *hidden, float *const *steps, int m,
                         float *const *outputs, const float *signs, int n, int width,
                         float rate, FeTotals *totals);
  /* total = scale * (sum of the rows) */
  void (*sum_rows)(float *total, float *const *rows, int count, int width, float scale);
  /* each row += scale * step */
  void (*add_to_rows)(float *const *rows, int count, const float *step, int width, float scale);
  /* shared += mine - base; then mine = base = shared */
  void (*merge_row)(float *shared, float *mine, float *base, int width);
  /* dots[i] = row i . query, and squares[i] = row i . row i */
  void (*dots_and_squares)(const float *matrix, ptrdiff_t count, int width, const float *query,
                           float *dots, float *squares);
} FeLevel;

extern const FeLevel fe_portable, fe_avx2, fe_avx512, fe_neon;

/* Lists the levels that this CPU and system can run, fastest first; returns their number. */
int fe_supported_levels(const FeLevel *levels[FE_MAX_LEVELS]);

#endif
