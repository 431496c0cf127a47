// args: n=37
// An assertion's side effects take place. One without any may call what a kernel cannot.
#include <assert.h>
#include <stdlib.h>
#include <string.h>

static int advance(int *count)
{
    return ++*count;
}

void assertions(int n, float a[n], int counts[n])
{
    int k = 0, calls = 0;
    float *t, *u;
    assert(n >= 0 && strlen("any") == 3);
    assert((t = malloc(n * sizeof *t)) != NULL);
    assert(posix_memalign((void **)&u, 64, n * sizeof *u) == 0);
    for (int i = 0; i < n; i++) {
        assert(k++ < n);
        assert(advance(&calls) > 0);
        counts[i] = 100 * k + calls;
        t[i] = a[n - 1 - i];
        u[i] = 0.3f * t[i];
    }
    for (int i = 0; i < n; i++)
        a[i] += t[i] * u[n - 1 - i];
    free((char *)t);
    free(u);
}
