// args: n=67 steps=5
#include <string.h>

void heat2d(int n, int steps, float a[n * n], float b[n * n])
{
    for (int t = 0; t < 2 * steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                b[i * n + j] = 0.2f * (a[i * n + j] + a[i * n + j - 1] + a[i * n + j + 1]
                                   + a[(i - 1) * n + j] + a[(i + 1) * n + j]);
        memcpy(a, b, sizeof(float) * n * n);
    }
}
