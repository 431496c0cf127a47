// args: n=12 p=3
// Signed and unsigned products that are ready in one cycle and share a multiplier, and a stream whose box comes from a
// function that has no unit of its own.
#include <math.h>

void circuit_corners(int n, int p, unsigned a[n][n], int x[3], unsigned y[3], long v[3], unsigned long w[3])
{
    x[2] = x[0] * x[1];
    y[2] = y[0] * y[1];
    v[2] = v[0] * v[1];
    w[2] = w[0] * w[1];

    int m = (int)(pow(2, p) + 0.5);
    if (m > n)
        m = n;
    for (int k = 0; k < m; k++)
        for (int i = k + 1; i < m; i++)
            for (int j = k + 1; j < m; j++)
                a[i][j] -= a[i][k] * a[k][j];
}
