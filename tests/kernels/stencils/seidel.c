// args: n=45 m=71 steps=7
// Gauss-Seidel in place: a cell sees the new values above it and to its left.
void seidel(int n, int m, int steps, double u[n][m])
{
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++)
                u[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
}
