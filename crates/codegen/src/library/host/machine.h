/* What the machine that runs a library offers. */
#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>

/* GCC's threads do not survive `fork`, and a child would wait for them. */
static void lm_work_alone(void)
{
    omp_set_max_active_levels(0);
}

static void lm_work_alone_after_fork(void)
{
    pthread_atfork(NULL, NULL, lm_work_alone);
}
#endif

static int lm_threads(void)
{
#ifdef _OPENMP
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, lm_work_alone_after_fork);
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
