// args: n=67 steps=5
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void sweep(int n, float a[n][n], float b[n][n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            b[i][j] = 0.2f * (a[i][j] + a[i][MAX(j - 1, 0)] + a[i][MIN(j + 1, n - 1)]
                              + a[MAX(i - 1, 0)][j] + a[MIN(i + 1, n - 1)][j]);
}

void heat2d(int n, int steps, float a[n][n], float b[n][n])
{
    for (int t = 0; t < steps; t++) {
        sweep(n, a, b);
        sweep(n, b, a);
    }
}
