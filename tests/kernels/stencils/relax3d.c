// args: n=17 m=29 steps=4
// Over-relaxation in place, with each sweep's residual.
void relax3d(int n, int m, int steps, float u[n][n][m], float residual[steps])
{
    for (int t = 0; t < steps; t++) {
        float sum = 0;
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                for (int k = 1; k < m - 1; k++) {
                    float change = (u[i - 1][j][k] + u[i + 1][j][k] + u[i][j - 1][k] + u[i][j + 1][k] + u[i][j][k - 1]
                                    + u[i][j][k + 1]) / 6 - u[i][j][k];
                    u[i][j][k] += 1.5f * change;
                    sum += change * change;
                }
        residual[t] = sum;
    }
}
