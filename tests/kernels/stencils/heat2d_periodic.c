// args: n=67 steps=5
static void sweep(int n, float a[n][n], float b[n][n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            b[i][j] = 0.2f * (a[i][j] + a[i][(j - 1 + n) % n] + a[i][(j + 1) % n]
                              + a[i == 0 ? n - 1 : i - 1][j] + a[(i + 1) % n][j]);
}

void heat2d(int n, int steps, float a[n][n], float b[n][n])
{
    for (int t = 0; t < steps; t++) {
        sweep(n, a, b);
        sweep(n, b, a);
    }
}
