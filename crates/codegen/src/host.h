/* What generated code and the program that runs it know of each other. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct lm_host {
    int32_t threads;
    /* Ends the run. `site` is a check's number, or -1 when `detail` bytes could not be had. */
    void (*fault)(int32_t site, int64_t detail);
    const struct lm_gpu *gpu;
} lm_host;

void loopmill_kernel(void *const *scalars, void *const *arrays, const lm_host *host);
