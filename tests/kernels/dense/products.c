// args: n=29 m=45 inner=19 alpha=1.5 beta=0.25
// Four spellings of a product: a scaled sum, rows at a time, steps outermost over flat and transposed arrays, and
// sums wider than their factors.
void products(int n, int m, int inner, float alpha, float beta, const float a[n][inner], const float b[inner][m],
              const float *at, const float *bt, float c[n][m], float d[n][m], float *e, float f[n][m])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float old = c[i][j], sum = 0;
            for (int k = 0; k < inner; k++)
                sum += a[i][k] * b[k][j];
            c[i][j] = alpha * sum + beta * old;
        }
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < m; j++)
            d[i][j] *= beta;
        for (int k = 0; k < inner; k++) {
            float scaled = alpha * a[i][k];
            for (int j = 0; j < m; j++)
                d[i][j] += scaled * b[k][j];
        }
    }
    for (int k = 0; k < inner; k++)
        for (int j = 0; j < m; j++)
            for (int i = 0; i < n; i++)
                e[i * m + j] -= at[k * n + i] * bt[j * inner + k];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            double sum = 0;
            for (int k = 0; k < inner; k++)
                sum += (double)a[i][k] * b[k][j];
            f[i][j] = sum;
        }
}
