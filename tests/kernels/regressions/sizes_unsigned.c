// args: n=30 steps=7
// Two planes of a flat array, all in `size_t`.
#include <stddef.h>

void sizes_unsigned(size_t n, size_t steps, float *u)
{
    for (size_t t = 0; t < steps; t++)
        for (size_t i = 1; i < n - 1; i++)
            for (size_t j = 1; j < n - 1; j++)
                u[(t + 1) % 2 * n * n + i * n + j] = u[t % 2 * n * n + (i - 1) * n + j] - u[t % 2 * n * n + i * n + j + 1];
}
