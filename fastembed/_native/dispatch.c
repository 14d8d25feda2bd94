/* Asks the CPU which levels it can run. */
#include "levels.h"

#if defined(FE_X86) && defined(_MSC_VER)
#include <intrin.h>

/* The system must also save the wider registers, which XCR0 tells. */
static int has_features(int leaf7_bit, unsigned saved_state) {
  const int fma_osxsave_avx = 1 << 12 | 1 << 27 | 1 << 28;
  int info[4];
  __cpuid(info, 1);
  if ((info[2] & fma_osxsave_avx) != fma_osxsave_avx) return 0;
  __cpuidex(info, 7, 0);
  return (info[1] >> leaf7_bit & 1) && (_xgetbv(0) & saved_state) == saved_state;
}
#define HAS_AVX2 has_features(5, 0x06)
#define HAS_AVX512 has_features(16, 0xe6)
#elif defined(FE_X86)
#define HAS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define HAS_AVX512 __builtin_cpu_supports("avx512f")
#endif

int fe_supported_levels(const FeLevel *levels[FE_MAX_LEVELS]) {
  int count = 0;
#if defined(FE_X86)
  if (HAS_AVX2 && HAS_AVX512) levels[count++] = &fe_avx512;
  if (HAS_AVX2) levels[count++] = &fe_avx2;
#elif defined(FE_ARM)
  levels[count++] = &fe_neon; /* part of every 64-bit Arm */
#endif
  levels[count++] = &fe_portable;
  return count;
}
