/* Compares heat2d from its library with `plain`, the same C under another name. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "heat2d.h"

__typeof__(heat2d) plain;

/* Between two pages that cannot be touched: against the first, or else against the second. */
static float *fenced(size_t count, int is_at_start, char **mapped, size_t *bytes)
{
    const size_t page = sysconf(_SC_PAGESIZE), room = (count * sizeof(float) / page + 1) * page;
    *mapped = mmap(NULL, *bytes = room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (*mapped == MAP_FAILED || mprotect(*mapped + page, room, PROT_READ | PROT_WRITE))
        perror("mmap"), exit(1);
    return is_at_start ? (float *)(*mapped + page) : (float *)(*mapped + page + room) - count;
}

/* `b` lies so many elements after `a`, or else apart. */
static void compare(int n, int steps, long shift)
{
    const size_t cells = (size_t)n * n, count = cells + (shift < 0 ? 0 : shift);
    float *arrays[4];
    char *mapped[4];
    size_t bytes[4];
    for (int at = 0; at < 4; at++) {
        unsigned state = n + at % 2;
        arrays[at] = fenced(count, (n + steps) % 2, &mapped[at], &bytes[at]);
        for (size_t cell = 0; cell < count; cell++)
            arrays[at][cell] = ((state = state * 1664525 + 1013904223) >> 8) * 0x1p-24f;
    }
    heat2d(n, steps, (void *)arrays[0], (void *)(shift < 0 ? arrays[1] : arrays[0] + shift));
    plain(n, steps, (void *)arrays[2], (void *)(shift < 0 ? arrays[3] : arrays[2] + shift));
    if (memcmp(arrays[0], arrays[2], count * sizeof(float)) || memcmp(arrays[1], arrays[3], count * sizeof(float)))
        printf("differs at n=%d steps=%d shift=%ld\n", n, steps, shift), exit(1);
    for (int at = 0; at < 4; at++)
        munmap(mapped[at], bytes[at]);
}

static void *at_its_own_size(void *number)
{
    for (int call = 0; call < 3; call++)
        compare(300 + 37 * (long)number, 5 + call, -1);
    return NULL;
}

int main(void)
{
    for (int n = 1; n <= 140; n++)
        for (int steps = 0; steps < 20; steps += 1 + 3 * steps)
            compare(n, steps, -1);
    const int large[][2] = {{255, 40}, {256, 17}, {700, 35}, {1023, 9}, {1024, 8}, {2049, 3}, {3001, 2}};
    for (int at = 0; at < 7; at++)
        compare(large[at][0], large[at][1], -1);

    const long shifts[] = {0, 1, 200, 200 * 100, 200 * 198, 200 * 200 - 1, 200 * 200};
    for (int at = 0; at < 7; at++)
        compare(200, 3, shifts[at]);

    pthread_t callers[4];
    for (long at = 0; at < 4; at++)
        pthread_create(&callers[at], NULL, at_its_own_size, (void *)at);
    for (int at = 0; at < 4; at++)
        pthread_join(callers[at], NULL);
#pragma omp parallel for num_threads(3)
    for (long at = 0; at < 3; at++)
        at_its_own_size((void *)at);
    puts("identical");
}
