/* Function attributes for one level. Define FEATURES first if it needs more than the baseline. */
#if defined(_MSC_VER) && !defined(__clang__)
#define ROUTINE static
#define INLINE static __forceinline
#define UNROLL
#else
#ifdef FEATURES
#define ROUTINE static __attribute__((target(FEATURES)))
#else
#define ROUTINE static
#endif
#define INLINE ROUTINE inline __attribute__((always_inline))
/* Arrays of vectors stay in registers only if their loops unroll, at -O2 too. */
#define UNROLL _Pragma("GCC unroll 8")
#endif
