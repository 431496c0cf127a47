// args: n=30 m=41 steps=5
// Unsigned subscripts that would wrap at the edges, but for a select or a branch.
#include <stddef.h>

void edges_unsigned(size_t n, unsigned m, int steps, float *a, float *b)
{
    for (int t = 0; t < steps; t++) {
        for (size_t i = 0; i < n; i++)
            for (unsigned j = 0; j < m; j++) {
                float sum = a[(i > 0 ? i - 1 : 0) * m + j] + a[i * m + (j ? j - 1 : m - 1)];
                if (i >= 2 && j >= 1)
                    sum += a[(i - 2) * m + (j - 1)];
                b[i * m + j] = sum / 3;
            }
        float *held = a;
        a = b, b = held;
    }
}
