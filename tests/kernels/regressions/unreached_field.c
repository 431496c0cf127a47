// args: n=4 m=1 l=1 steps=2
// plan: --exact --set=prefetch=on --set=lanes=8
// At these sizes nothing is left of the sweep, so there is no field to fetch ahead.
#include <stddef.h>
#include <stdint.h>
void unreached_field(size_t n, size_t m, size_t l, size_t steps, uint8_t a[n * m * l], uint8_t b[n * m * l])
{
    for (int t = 0; t < steps; t++)
        for (short i = 0; i < n; i++)
            for (int j = 0; j < m; j++)
                for (int k = 0; k < l; k++)
                    if (i >= 3 && i < n)
                        if (k >= 3 && k < l)
                            b[(i * m + j) * l + k] = 3 * a[(i * m + j) * l + (k + 3)] & 127;
}
