// args: n=67 steps=5
#include <stddef.h>

static void sweep(size_t n, const float *from, float *to)
{
    for (size_t i = 1; i + 1 < n; i++)
        for (size_t j = 1; j + 1 < n; j++) {
            size_t at = i * n + j;
            to[at] = 0.2f * (from[at] + from[at - 1] + from[at + 1] + from[at - n] + from[at + n]);
        }
}

void heat2d(int n, int steps, float *a, float *b)
{
    for (int t = 0; t < 2 * steps; t++) {
        sweep(n, a, b);
        float *held = a;
        a = b;
        b = held;
    }
}
