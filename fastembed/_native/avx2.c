/* AVX2 with FMA: 8 lanes. */
#include "levels.h"
#ifdef FE_X86
#include <immintrin.h>
#define FEATURES "avx2,fma"
#include "attributes.h"

#define LEVEL fe_avx2
#define NAME "avx2"
#define LANES 8
#define REGISTERS 16
typedef __m256 vec;

#define splat _mm256_set1_ps
#define add _mm256_add_ps
#define subtract _mm256_sub_ps
#define multiply _mm256_mul_ps
#define divide _mm256_div_ps
#define square_root _mm256_sqrt_ps
#define multiply_add _mm256_fmadd_ps
#define minimum _mm256_min_ps
#define maximum _mm256_max_ps

INLINE vec shift_to_exponent(vec x) {
  return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(x), 23));
}

INLINE vec load(const float *from, int lanes) {
  if (lanes == 8) return _mm256_loadu_ps(from);
  if (lanes == 4) return _mm256_zextps128_ps256(_mm_loadu_ps(from));
  __m256i lane = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
  return _mm256_maskload_ps(from, _mm256_cmpgt_epi32(_mm256_set1_epi32(lanes), lane));
}

/* A tail goes in pieces, because masked stores are microcoded on AMD. */
INLINE void store(float *to, vec x, int lanes) {
  if (lanes == 8) {
    _mm256_storeu_ps(to, x);
    return;
  }
  __m128 rest = _mm256_castps256_ps128(x);
  if (lanes & 4) {
    _mm_storeu_ps(to, rest);
    rest = _mm256_extractf128_ps(x, 1);
  }
  if (lanes & 2) {
    _mm_storel_pi((__m64 *)(to + (lanes & 4)), rest);
    rest = _mm_movehl_ps(rest, rest);
  }
  if (lanes & 1) _mm_store_ss(to + (lanes & 6), rest);
}

INLINE vec fold_two(vec a, vec b) { return add(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)); }
INLINE vec fold_four(vec a, vec b) {
  return add(_mm256_shuffle_ps(a, b, 0x44), _mm256_shuffle_ps(a, b, 0xee));
}

INLINE void store_sums(float *to, const vec *x) {
  vec low = fold_four(fold_two(x[0], x[1]), fold_two(x[2], x[3]));
  vec high = fold_four(fold_two(x[4], x[5]), splat(0));
  store(to, add(_mm256_blend_ps(low, high, 0xf0), _mm256_permute2f128_ps(low, high, 0x21)), 8);
}

INLINE void store_fours(float *to, ptrdiff_t pitch, const vec *x, int rows) {
  vec low = fold_four(fold_two(x[0], x[1]), fold_two(x[2], x[3]));
  vec high = fold_four(fold_two(x[4], x[5]), fold_two(x[6], x[7]));
  vec sums = add(_mm256_blend_ps(low, high, 0xf0), _mm256_permute2f128_ps(low, high, 0x21));
  _mm256_storeu2_m128(to + pitch, to, sums);
}

#include "routines.h"
#endif
