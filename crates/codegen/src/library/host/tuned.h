/* Picks the widest vectors that this machine has. */
#ifdef _OPENMP
#include <omp.h>
#endif

typedef int lm_variant(void *const *scalars, void *const *arrays, const long long *rooms, int threads);
__attribute__((visibility("hidden"))) lm_variant LM_VARIANT(128), LM_VARIANT(256), LM_VARIANT(512);

static int lm_threads(void)
{
#ifdef _OPENMP
    return omp_get_active_level() < omp_get_max_active_levels() ? omp_get_max_threads() : 1;
#else
    return 1;
#endif
}

static bool lm_tuned(void *const *scalars, void *const *arrays, const long long *rooms)
{
    lm_variant *variant = LM_VARIANT(128);
#if defined(__x86_64__) && LM_WIDEST >= 256
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        variant = LM_VARIANT(256);
#if LM_WIDEST >= 512
        if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
            __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
            variant = LM_VARIANT(512);
#endif
    }
#endif
    return variant(scalars, arrays, rooms, lm_threads());
}
