// args: n=67 steps=5
static void sweep(int n, float a[n][n], float b[n][n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float west = j > 0 ? a[i][j - 1] : a[i][j], east = a[i][j == n - 1 ? j : j + 1];
            float north = i > 0 ? a[i - 1][j] : a[i][j], south = a[i == n - 1 ? i : i + 1][j];
            b[i][j] = 0.2f * (a[i][j] + west + east + north + south);
        }
}

void heat2d(int n, int steps, float a[n][n], float b[n][n])
{
    for (int t = 0; t < steps; t++) {
        sweep(n, a, b);
        sweep(n, b, a);
    }
}
