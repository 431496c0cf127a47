// args: n=19 m=37 steps=3
// To a grid half as fine, and back.
void multigrid(int n, int m, int steps, float fine[2 * n + 1][2 * m + 1], float coarse[n][m])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n; i++)
            for (int j = 1; j < m; j++)
                coarse[i][j] = 0.5f * fine[2 * i][2 * j] + 0.125f * (fine[2 * i - 1][2 * j] + fine[2 * i + 1][2 * j]
                                                                     + fine[2 * i][2 * j - 1] + fine[2 * i][2 * j + 1]);
        for (int i = 0; i < 2 * n; i++)
            for (int j = 0; j < 2 * m; j++)
                fine[i][j] = 0.5f * (fine[i][j] + coarse[i / 2][j / 2]);
    }
}
