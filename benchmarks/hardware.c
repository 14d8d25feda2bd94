/* What one thread can do at best. hardware.py compiles this for the CPU that it runs on. */
#include <stdint.h>

#if defined(__AVX512F__)
enum { LANES = 16 };
#elif defined(__AVX__)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
typedef float vec __attribute__((vector_size(4 * LANES)));
enum { CHAINS = 12, ROW = 112 / LANES, AHEAD = 16 };

/* Returns the number of multiply-adds done. Independent chains keep every unit busy. */
double multiply_adds(vec *values, int64_t rounds) {
  vec sums[CHAINS], factor = values[CHAINS], term = values[CHAINS + 1];
  for (int k = 0; k < CHAINS; k++) sums[k] = values[k];
  for (int64_t i = 0; i < rounds; i++) {
#pragma GCC unroll 12
    for (int k = 0; k < CHAINS; k++) sums[k] = sums[k] * factor + term;
  }
  for (int k = 0; k < CHAINS; k++) values[k] = sums[k];
  return (double)rounds * CHAINS * LANES;
}

static vec *row_at(vec *matrix, uint64_t rows, uint64_t turn) {
  uint64_t mixed = turn * 0x9E3779B97F4A7C15u;
  return matrix + ROW * (((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9u >> 32) * rows >> 32);
}

/* Adds to random rows of seven cache lines, as 100 values take. Returns the number of rows. */
double row_updates(vec *matrix, int64_t rounds, int64_t rows, int prefetches) {
  for (int64_t i = 0; i < rounds; i++) {
    vec *row = row_at(matrix, rows, i);
    if (prefetches)
      for (int k = 0; k < ROW * LANES; k += 16)
        __builtin_prefetch((float *)row_at(matrix, rows, i + AHEAD) + k, 1);
    for (int k = 0; k < ROW; k++) row[k] += 1;
  }
  return (double)rounds;
}
