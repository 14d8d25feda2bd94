/* NEON on 64-bit Arm: 4 lanes. */
#include "levels.h"
#ifdef FE_ARM
#include <arm_neon.h>
#include "attributes.h"

#define LEVEL fe_neon
#define NAME "neon"
#define LANES 4
#define REGISTERS 32
typedef float32x4_t vec;

#define splat vdupq_n_f32
#define add vaddq_f32
#define subtract vsubq_f32
#define multiply vmulq_f32
#define divide vdivq_f32
#define square_root vsqrtq_f32
#define minimum vminq_f32
#define maximum vmaxq_f32

INLINE vec multiply_add(vec a, vec b, vec c) { return vfmaq_f32(c, a, b); }

INLINE vec shift_to_exponent(vec x) {
  return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(x), 23));
}

INLINE vec load(const float *from, int lanes) {
  if (lanes == 4) return vld1q_f32(from);
  vec x = vld1q_lane_f32(from, splat(0), 0);
  if (lanes > 1) x = vld1q_lane_f32(from + 1, x, 1);
  if (lanes > 2) x = vld1q_lane_f32(from + 2, x, 2);
  return x;
}

INLINE void store(float *to, vec x, int lanes) {
  if (lanes == 4) {
    vst1q_f32(to, x);
    return;
  }
  vst1q_lane_f32(to, x, 0);
  if (lanes > 1) vst1q_lane_f32(to + 1, x, 1);
  if (lanes > 2) vst1q_lane_f32(to + 2, x, 2);
}

INLINE void store_sums(float *to, const vec *x) {
  store(to, vpaddq_f32(vpaddq_f32(x[0], x[1]), vpaddq_f32(x[2], x[3])), 4);
  store(to + 4, vpaddq_f32(vpaddq_f32(x[4], x[5]), splat(0)), 4);
}

INLINE void store_fours(float *to, ptrdiff_t pitch, const vec *x, int rows) {
  UNROLL for (int i = 0; i < rows; i++, x += 4)
    store(to + i * pitch, vpaddq_f32(vpaddq_f32(x[0], x[1]), vpaddq_f32(x[2], x[3])), 4);
}

#include "routines.h"
#endif
