/* Plain C for any CPU. Four lanes let a compiler use whatever its baseline offers. */
#include <math.h>
#include <stdint.h>
#include <string.h>
#include "levels.h"
#include "attributes.h"

#define LEVEL fe_portable
#define NAME "portable"
#define LANES 4
#define REGISTERS 16
typedef struct { float lane[LANES]; } vec;

#define RETURN_LANES(expression)                               \
  vec result;                                                  \
  for (int i = 0; i < LANES; i++) result.lane[i] = expression; \
  return result

INLINE vec splat(float x) { RETURN_LANES(x); }
INLINE vec add(vec a, vec b) { RETURN_LANES(a.lane[i] + b.lane[i]); }
INLINE vec subtract(vec a, vec b) { RETURN_LANES(a.lane[i] - b.lane[i]); }
INLINE vec multiply(vec a, vec b) { RETURN_LANES(a.lane[i] * b.lane[i]); }
INLINE vec divide(vec a, vec b) { RETURN_LANES(a.lane[i] / b.lane[i]); }
INLINE vec square_root(vec x) { RETURN_LANES(sqrtf(x.lane[i])); }
INLINE vec multiply_add(vec a, vec b, vec c) { return add(multiply(a, b), c); }
INLINE vec minimum(vec a, vec b) { RETURN_LANES(a.lane[i] < b.lane[i] ? a.lane[i] : b.lane[i]); }
INLINE vec maximum(vec a, vec b) { RETURN_LANES(a.lane[i] > b.lane[i] ? a.lane[i] : b.lane[i]); }
INLINE vec load(const float *from, int lanes) { RETURN_LANES(i < lanes ? from[i] : 0); }

INLINE void store(float *to, vec x, int lanes) {
  for (int i = 0; i < LANES; i++)
    if (i < lanes) to[i] = x.lane[i];
}

INLINE vec shift_to_exponent(vec x) {
  uint32_t bits[LANES];
  memcpy(bits, &x, sizeof x);
  for (int i = 0; i < LANES; i++) bits[i] <<= 23;
  memcpy(&x, bits, sizeof x);
  return x;
}

INLINE void store_sums(float *to, const vec *x) {
  UNROLL for (int j = 0; j < 6; j++)
    to[j] = (x[j].lane[0] + x[j].lane[1]) + (x[j].lane[2] + x[j].lane[3]);
  to[6] = to[7] = 0;
}

INLINE void store_fours(float *to, ptrdiff_t pitch, const vec *x, int rows) {
  UNROLL for (int j = 0; j < 4 * rows; j++)
    to[j / 4 * pitch + j % 4] = (x[j].lane[0] + x[j].lane[1]) + (x[j].lane[2] + x[j].lane[3]);
}

#include "routines.h"
