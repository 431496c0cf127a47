/* Calls a library that works in its caller's memory, and sees which of its code runs. */
#include <time.h>

#include "../host/call.h"

static bool is_tuned;
static double seconds;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

int loopmill_watched_call(void *const *scalars, const struct loopmill_place *places, int has_original)
{
    const double start = now();
    is_tuned = loopmill_call(scalars, places, has_original);
    seconds = now() - start;
    return is_tuned;
}

static void call_ours(const char *file, const char *device, struct run *run)
{
    (void)file, (void)device;
    loopmill_reference(SCALARS, (void **)run->arrays, LENGTHS);
    if (is_tuned)
        snprintf(run->words, sizeof run->words, "in the tuned code: %s took %.3g s", TITLE, seconds);
    else
        snprintf(run->words, sizeof run->words, "in the fallback: %s does not suit the tuned code", TITLE);
}
