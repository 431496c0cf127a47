// args: ni=9 nj=10 nk=19 steps=3
// The Himeno benchmark as Sato 2012 ran it: the kernel sets its own coefficients, and the residual is left out.
#include <stdlib.h>

void pressure_generated(int ni, int nj, int nk, int steps, float p[ni][nj][nk], float next[ni][nj][nk])
{
    const float omega = 0.8f;
    float (*a)[ni][nj][nk] = malloc(4 * sizeof *a);
    float (*b)[ni][nj][nk] = malloc(3 * sizeof *b);
    float (*c)[ni][nj][nk] = malloc(3 * sizeof *c);
    float (*src)[nj][nk] = malloc(ni * sizeof *src);
    float (*mask)[nj][nk] = malloc(ni * sizeof *mask);

    for (int i = 0; i < ni; i++)
        for (int j = 0; j < nj; j++)
            for (int k = 0; k < nk; k++) {
                a[0][i][j][k] = a[1][i][j][k] = a[2][i][j][k] = 1.0f;
                a[3][i][j][k] = 1.0f / 6.0f;
                b[0][i][j][k] = b[1][i][j][k] = b[2][i][j][k] = 0.0f;
                c[0][i][j][k] = c[1][i][j][k] = c[2][i][j][k] = 1.0f;
                p[i][j][k] = (float)(i * i) / (float)((ni - 1) * (ni - 1));
                src[i][j][k] = 0.0f;
                mask[i][j][k] = 1.0f;
            }

    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < ni - 1; i++)
            for (int j = 1; j < nj - 1; j++)
                for (int k = 1; k < nk - 1; k++) {
                    float s = a[0][i][j][k] * p[i + 1][j][k]
                            + a[1][i][j][k] * p[i][j + 1][k]
                            + a[2][i][j][k] * p[i][j][k + 1]
                            + b[0][i][j][k] * (p[i + 1][j + 1][k] - p[i + 1][j - 1][k]
                                             - p[i - 1][j + 1][k] + p[i - 1][j - 1][k])
                            + b[1][i][j][k] * (p[i][j + 1][k + 1] - p[i][j - 1][k + 1]
                                             - p[i][j + 1][k - 1] + p[i][j - 1][k - 1])
                            + b[2][i][j][k] * (p[i + 1][j][k + 1] - p[i - 1][j][k + 1]
                                             - p[i + 1][j][k - 1] + p[i - 1][j][k - 1])
                            + c[0][i][j][k] * p[i - 1][j][k]
                            + c[1][i][j][k] * p[i][j - 1][k]
                            + c[2][i][j][k] * p[i][j][k - 1]
                            + src[i][j][k];
                    float e = (a[3][i][j][k] * s - p[i][j][k]) * mask[i][j][k];
                    next[i][j][k] = p[i][j][k] + omega * e;
                }

        for (int i = 1; i < ni - 1; i++)
            for (int j = 1; j < nj - 1; j++)
                for (int k = 1; k < nk - 1; k++)
                    p[i][j][k] = next[i][j][k];
    }

    free(a);
    free(b);
    free(c);
    free(src);
    free(mask);
}
