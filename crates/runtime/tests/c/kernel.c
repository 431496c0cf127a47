/* A generated kernel, whose BODY the test defines. */
#include <math.h>
#include <signal.h>
#include <stdint.h>

typedef struct lm_host {
    int32_t threads;
    void (*fault)(int32_t site, int64_t detail);
    const struct lm_gpu *gpu;
} lm_host;

static int warmed;

void loopmill_warm(int threads) { warmed = threads; }

void loopmill_kernel(void *const *scalars, void *const *arrays, const lm_host *host) {
    const int n = *(int *)scalars[0];
    float *a = arrays[0], *sum = arrays[1];
    int *at = arrays[2];
    BODY
}
