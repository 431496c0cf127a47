// args: n=13 m=21 steps=3
// Arrays that the kernel fills and then reads: by memset, calloc and a helper, in layers, and as tables of indices.
#include <stdlib.h>
#include <string.h>

static void fill(int count, float *to, float value)
{
    while (count-- > 0)
        *to++ = value;
}

void filled_arrays(int n, int m, int steps, float u[n][m], float v[n][m], float wall[n][m], float heat[n][m])
{
    static float gone_weights[2][33][33];
    float gone_flat[n * m];
    float *gone_zeros = calloc(n * m, sizeof *gone_zeros);
    int gone_above[n];

    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            gone_weights[1][i][j] = 0.125f * j;
    fill(n * m, gone_flat, 0.25f);
    for (int i = 0; i < n; i++)
        gone_above[i] = i - 1;
    gone_above[0] = 0;
    memset(wall, 0, n * sizeof *wall);
    memset(heat, 0, n * sizeof *heat);
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++)
            wall[i][j] = 1;

    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++)
                v[i][j] = wall[i][j] * u[gone_above[i]][j] * gone_flat[i * m + j] + gone_weights[0][i][j]
                        + gone_weights[1][i][j] + gone_zeros[i * m + j] + heat[i][j];
        memcpy(u, v, n * sizeof *u);
        heat[t + 1][2] = 1;
    }
    free(gone_zeros);
}
