// args: n=67 steps=5
static int clamp(int x, int n)
{
    if (x < 0)
        return 0;
    if (x >= n)
        return n - 1;
    return x;
}

static float at(int n, float a[n][n], int i, int j)
{
    return a[clamp(i, n)][clamp(j, n)];
}

static void sweep(int n, float a[n][n], float b[n][n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            b[i][j] = 0.2f * (at(n, a, i, j) + at(n, a, i, j - 1) + at(n, a, i, j + 1)
                              + at(n, a, i - 1, j) + at(n, a, i + 1, j));
}

void heat2d(int n, int steps, float a[n][n], float b[n][n])
{
    for (int t = 0; t < steps; t++) {
        sweep(n, a, b);
        sweep(n, b, a);
    }
}
