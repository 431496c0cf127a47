// args: n=31
// Each nest looks like a product or a factorisation, and blocks would change its result.
void near_misses(int n, const float t[n][n], float a[n][n], float b[n][n], float c[n][n], float d[n][n],
                 float e[n][n], float f[n][n])
{
    // A factor is the result itself.
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                a[i][j] += 0.01f * a[i][k] * t[k][j];
    // Rows above the pivot change too.
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = k + 1; j < n; j++)
                b[i][j] -= 0.01f * b[i][k] * b[k][j];
    // The pivot's row is read from the other end.
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n; j++)
                c[i][j] -= 0.01f * c[i][k] * c[n - 1 - k][j];
    // The factor is overwritten after it was loaded.
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++) {
            float factor = 0.01f * d[i][k];
            for (int j = k; j < n; j++)
                d[i][j] -= factor * d[k][j];
        }
    // The sum starts from the one before.
    for (int i = 0; i < n; i++)
        for (int j = 1; j < n; j++) {
            float sum = e[i][j - 1];
            for (int k = 0; k < n; k++)
                sum += t[i][k] * t[k][j];
            e[i][j] = sum;
        }
    // A factor comes from the next pivot's column, which is not finished.
    for (int k = 0; k < n - 1; k++)
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n; j++)
                f[i][j] -= 0.01f * f[i][k + 1] * f[k][j];
}
