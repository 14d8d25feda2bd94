/* AVX-512 Foundation: 16 lanes. */
#include "levels.h"
#ifdef FE_X86
#include <immintrin.h>
#define FEATURES "avx512f,avx2,fma"
#include "attributes.h"

#define LEVEL fe_avx512
#define NAME "avx512"
#define LANES 16
#define REGISTERS 32
typedef __m512 vec;

#define splat _mm512_set1_ps
#define add _mm512_add_ps
#define subtract _mm512_sub_ps
#define multiply _mm512_mul_ps
#define divide _mm512_div_ps
#define square_root _mm512_sqrt_ps
#define multiply_add _mm512_fmadd_ps
#define minimum _mm512_min_ps
#define maximum _mm512_max_ps

INLINE vec shift_to_exponent(vec x) {
  return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(x), 23));
}

/* A masked access still spans 64 bytes, and so waits for stores to the next row. The
   commonest tail avoids that with a narrow one. */
INLINE vec load(const float *from, int lanes) {
  if (lanes == 16) return _mm512_loadu_ps(from);
  if (lanes == 4) return _mm512_insertf32x4(splat(0), _mm_loadu_ps(from), 0);
  return _mm512_maskz_loadu_ps((__mmask16)((1u << lanes) - 1), from);
}

INLINE void store(float *to, vec x, int lanes) {
  if (lanes == 16) _mm512_storeu_ps(to, x);
  else if (lanes == 4) _mm_storeu_ps(to, _mm512_castps512_ps128(x));
  else _mm512_mask_storeu_ps(to, (__mmask16)((1u << lanes) - 1), x);
}

INLINE vec fold_two(vec a, vec b) { return add(_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b)); }
INLINE vec fold_four(vec a, vec b) {
  return add(_mm512_shuffle_ps(a, b, 0x44), _mm512_shuffle_ps(a, b, 0xee));
}
INLINE vec fold_halves(vec a, vec b) {
  return add(_mm512_shuffle_f32x4(a, b, 0x44), _mm512_shuffle_f32x4(a, b, 0xee));
}
INLINE vec fold_quarters(vec a, vec b) {
  return add(_mm512_shuffle_f32x4(a, b, 0x88), _mm512_shuffle_f32x4(a, b, 0xdd));
}

INLINE void store_sums(float *to, const vec *x) {
  vec low = fold_four(fold_two(x[0], x[1]), fold_two(x[2], x[3]));
  vec high = fold_four(fold_two(x[4], x[5]), splat(0));
  vec halves = fold_halves(low, high);
  _mm256_storeu_ps(to, _mm512_castps512_ps256(fold_quarters(halves, halves)));
}

INLINE void store_fours(float *to, ptrdiff_t pitch, const vec *x, int rows) {
  vec fours[4];
  UNROLL for (int i = 0; i < 4; i++, x += 4)
    fours[i] = fold_four(fold_two(x[0], x[1]), fold_two(x[2], x[3]));
  vec sums = fold_quarters(fold_halves(fours[0], fours[1]), fold_halves(fours[2], fours[3]));
  _mm_storeu_ps(to, _mm512_castps512_ps128(sums));
  _mm_storeu_ps(to + pitch, _mm512_extractf32x4_ps(sums, 1));
  _mm_storeu_ps(to + 2 * pitch, _mm512_extractf32x4_ps(sums, 2));
  _mm_storeu_ps(to + 3 * pitch, _mm512_extractf32x4_ps(sums, 3));
}

#include "routines.h"
#endif
