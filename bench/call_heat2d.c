/* Prints the best of three times of heat2d from its library:  call_heat2d N STEPS placed|malloc
   `placed` arrays lie as those of `loopmill run` do: in huge pages, and in different cache sets. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "heat2d.h"

static float *allocate(size_t bytes, size_t offset, int is_placed)
{
    const size_t huge_page = 2 << 20, room = (bytes + offset) / huge_page * huge_page + huge_page;
    char *start = is_placed ? aligned_alloc(huge_page, room) : malloc(bytes);
    if (!start)
        perror("call_heat2d"), exit(1);
#ifdef MADV_HUGEPAGE
    if (is_placed)
        madvise(start, room, MADV_HUGEPAGE);
#endif
    return (float *)(start + (is_placed ? offset : 0));
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(int count, char **words)
{
    if (count != 4)
        return 2;
    const int n = atoi(words[1]), steps = atoi(words[2]), is_placed = !strcmp(words[3], "placed");
    const size_t cells = (size_t)n * n;
    float *a = allocate(cells * sizeof *a, 0, is_placed), *b = allocate(cells * sizeof *b, 22720, is_placed);
    double best = 1e30;
    for (int run = 0; run < 3; run++) {
        unsigned state = 1;
        for (size_t at = 0; at < cells; at++)
            a[at] = b[at] = ((state = state * 1664525 + 1013904223) >> 8) * 0x1p-24f;
        const double start = now();
        heat2d(n, steps, (void *)a, (void *)b);
        const double seconds = now() - start;
        best = seconds < best ? seconds : best;
    }
    printf("%g\n", best);
}
