// args: n=40 steps=5
// Loop counters at file scope, which must also end with the right values.
int i, j, t;

void global_indices(int n, int steps, double a[n][n], double b[n][n])
{
    for (t = 0; t < steps; t++) {
        for (i = 1; i < n - 1; i++)
            for (j = 1; j < n - 1; j++)
                b[i][j] = 0.25 * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
        for (i = 1; i < n - 1; i++)
            for (j = 1; j < n - 1; j++)
                a[i][j] = b[i][j];
    }
}
