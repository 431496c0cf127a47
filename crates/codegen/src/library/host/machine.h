/* What the machine that runs a library offers. */
#ifdef _OPENMP
#include <omp.h>
#endif

static int lm_threads(void)
{
#ifdef _OPENMP
    return omp_get_active_level() < omp_get_max_active_levels() ? omp_get_max_threads() : 1;
#else
    return 1;
#endif
}

/* Of the functions `name(128)`, `name(256)` and `name(512)`, the one with the widest vectors that it has. */
#if defined(__x86_64__) && LM_WIDEST >= 256
#define LM_HAS(feature) __builtin_cpu_supports(feature)
#define LM_UP_TO_256(name) (LM_HAS("avx2") && LM_HAS("fma") ? name(256) : name(128))
#else
#define LM_UP_TO_256(name) name(128)
#endif
#if defined(__x86_64__) && LM_WIDEST >= 512
#define LM_HAS_512 (LM_HAS("avx512f") && LM_HAS("avx512vl") && LM_HAS("avx512bw") && LM_HAS("avx512dq"))
#define LM_BEST(name) (LM_HAS("avx2") && LM_HAS("fma") && LM_HAS_512 ? name(512) : LM_UP_TO_256(name))
#else
#define LM_BEST LM_UP_TO_256
#endif
