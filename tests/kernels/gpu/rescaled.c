// args: n=21 m=150 steps=3
// Each step begins with a sum over the grid, and then changes it in place by way of a scratch array.
void rescaled(int n, int m, int steps, int u[n][m], long sums[steps])
{
    int flux[n][m];
    for (int t = 0; t < steps; t++) {
        long sum = 0;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++)
                sum += u[i][j];
        sums[t] = sum;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++)
                flux[i][j] = (u[i > 0 ? i - 1 : 0][j] + u[i][j < m - 1 ? j + 1 : j] + sum) % 101;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++)
                u[i][j] += flux[i < n - 1 ? i + 1 : i][j] - flux[i][j > 0 ? j - 1 : 0];
    }
}
