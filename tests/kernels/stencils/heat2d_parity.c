// args: n=67 steps=5
void heat2d(int n, int steps, float u[2][n][n])
{
    for (int t = 0; t < 2 * steps; t++) {
        int now = t % 2;
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                u[(t + 1) % 2][i][j] = 0.2f * (u[now][i][j] + u[now][i][j - 1] + u[now][i][j + 1] + u[now][i - 1][j] + u[now][i + 1][j]);
    }
}
