// The suite's lud. The rows below each pivot are shared.
void lud(int n, float a[n][n])
{
    for (int k = 0; k < n; k++)
#pragma omp parallel for
        for (int i = k + 1; i < n; i++) {
            a[i][k] /= a[k][k];
#pragma omp simd
            for (int j = k + 1; j < n; j++)
                a[i][j] -= a[i][k] * a[k][j];
        }
}
