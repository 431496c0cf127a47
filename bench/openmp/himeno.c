// The suite's himeno.
void himeno(int ni, int nj, int nk, int steps,
            const float a[4][ni][nj][nk], const float b[3][ni][nj][nk],
            const float c[3][ni][nj][nk], const float src[ni][nj][nk],
            const float mask[ni][nj][nk], float p[ni][nj][nk], float next[ni][nj][nk],
            float gosa[steps])
{
    const float omega = 0.8f;

    for (int t = 0; t < steps; t++) {
        float residual = 0.0f;

#pragma omp parallel for reduction(+ : residual)
        for (int i = 1; i < ni - 1; i++)
            for (int j = 1; j < nj - 1; j++)
#pragma omp simd reduction(+ : residual)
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
                    residual += e * e;
                    next[i][j][k] = p[i][j][k] + omega * e;
                }

#pragma omp parallel for
        for (int i = 1; i < ni - 1; i++)
            for (int j = 1; j < nj - 1; j++)
#pragma omp simd
                for (int k = 1; k < nk - 1; k++)
                    p[i][j][k] = next[i][j][k];

        gosa[t] = residual;
    }
}
