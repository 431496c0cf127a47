// args: n=9 m=83
// Rows of narrow integers alone, and every change of width between a load and a store.
void widths(int n, int m, const signed char tiny[n][m], const unsigned short half[n][m], const float x[n][m],
            short packed[n][m], unsigned char low[n][m], float y[n][m], long wide[n][m])
{
    for (int i = 0; i < n; i++)
        for (int j = 1; j < m; j++)
            packed[i][j] = ((tiny[i][j - 1] - 50) * 977 + half[i][j] * 651) / 3;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            y[i][j] = 0.1 * x[i][j] + packed[i][j];
            low[i][j] = packed[i][j] > 0 && x[i][j] < 0.7f ? packed[i][j] : half[i][j] * 7;
            wide[i][j] = (long)packed[i][j] * 1000003 + (signed char)low[i][j];
        }
}
