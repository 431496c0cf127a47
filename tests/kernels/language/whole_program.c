// args: n=10 größe=0.5
// A whole program: a main with I/O, system headers, pragmas, attributes, and macros with common names.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define VERBOSE 0
#define min(a, b) ((a) < (b) ? (a) : (b))
#define real double

typedef real vector[4] __attribute__((aligned(8)));
extern double elapsed_since(struct timeval *start);

__attribute__((noinline)) static void whole_program(register int n, real größe, vector *__restrict__ v)
{
    assert(n > 0);
#pragma scop
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        _Pragma("GCC unroll 4") for (int d = 0; d < 4; d++)
            v[i][d] = min(v[i][d], größe) * (__builtin_expect(d == 3, 0) ? 2 : 1);
        if (VERBOSE)
            fprintf(stderr, "row %d: %f\n", i, v[i][0]);
    }
#pragma endscop
}

int main(int argc, char **argv)
{
    struct timeval start;
    vector *v = calloc(100, sizeof *v);
    gettimeofday(&start, NULL);
    if (argc > 2)
        goto done;
    whole_program(100, atof(argv[1]), v);
    printf("%f s\n", elapsed_since(&start));
done:
    return EXIT_SUCCESS;
}
