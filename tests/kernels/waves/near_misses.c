// args: n=40 m=50 steps=3
// No skew suits the first two nests. The sweeps of the last may not overlap, since each begins where another ends.
void near_misses(int n, int m, int steps, unsigned a[n][m], unsigned b[n][m], unsigned c[n + 1][m + 1], const int at[m])
{
    for (int i = 1; i < n; i++)
        for (int j = 1; j < m; j++)
            a[i][j] += a[i - 1][m - j] + a[i][j - 1];
    for (int i = 1; i < n; i++)
        for (int j = 1; j < m; j++)
            b[i][j] += b[i - 1][at[j] % m] + b[i][j - 1];
    for (int t = 0; t < steps; t++)
        for (int i = 1; i <= n; i++)
            for (int j = 1; j <= m; j++)
                c[i][j] += c[i - 1][j] + c[i][j - 1] + c[n][j];
}
