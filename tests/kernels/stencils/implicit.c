// args: n=37 m=45 steps=3
// Alternating directions: a recurrence down and up each column, then along each row.
void implicit(int n, int m, int steps, double u[n][m])
{
    for (int t = 0; t < steps; t++) {
        for (int j = 0; j < m; j++) {
            for (int i = 1; i < n; i++)
                u[i][j] = 0.7 * u[i][j] + 0.3 * u[i - 1][j];
            for (int i = n - 2; i >= 0; i--)
                u[i][j] = 0.7 * u[i][j] + 0.3 * u[i + 1][j];
        }
        for (int i = 0; i < n; i++) {
            for (int j = 1; j < m; j++)
                u[i][j] = 0.7 * u[i][j] + 0.3 * u[i][j - 1];
            for (int j = m - 2; j >= 0; j--)
                u[i][j] = 0.7 * u[i][j] + 0.3 * u[i][j + 1];
        }
    }
}
