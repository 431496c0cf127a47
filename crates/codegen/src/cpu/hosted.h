/* For code that Loopmill itself runs. */
#include <sched.h>
#include <stdlib.h>

static const lm_host *lm_running_host;

__attribute__((cold, noinline, noreturn, unused)) static void lm_fault(int site, long long detail)
{
    lm_running_host->fault(site, detail);
    abort();
}

/* Starts the threads, so that a timed run does not. */
void loopmill_warm(int threads)
{
#pragma omp parallel num_threads(threads)
    sched_yield();
}
