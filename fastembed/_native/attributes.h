/* Function attributes for one level. Define FEATURES first if it needs more than the baseline. */
#if defined(_MSC_VER) && !defined(__clang__)
#define ROUTINE static
#define INLINE static __forceinline
#define OUTLINE static __declspec(noinline)
#define ALIGNED __declspec(align(64))
#define UNROLL
#else
#ifdef FEATURES
#define ROUTINE static __attribute__((target(FEATURES)))
#else
#define ROUTINE static
#endif
#define OUTLINE ROUTINE __attribute__((noinline))
#define ALIGNED __attribute__((aligned(64)))
#ifdef __SANITIZE_ADDRESS__ /* checks on every inlined copy would take minutes to compile */
#define INLINE ROUTINE inline
#define UNROLL
#else
#define INLINE ROUTINE inline __attribute__((always_inline))
/* Arrays of vectors stay in registers only if their loops unroll, at -O2 too. */
#define UNROLL _Pragma("GCC unroll 16")
#endif
#endif

/* GCC would read memory again for each use of a vector, and then loads are the bottleneck. */
#if defined(FEATURES) && defined(__GNUC__)
#define LOAD_ONCE(x) __asm__("" : "+v"(x))
#else
#define LOAD_ONCE(x) ((void)0)
#endif
