// args: n=21 m=150 steps=4
// The scratch array keeps its last row from one trip to the next, so it must be stored.
void remembered(int n, int m, int steps, int u[n][m], int kept[1])
{
    int flux[n + 1][m], limit = 0;
    for (int j = 0; j < m; j++)
        flux[n][j] = j;
    while (limit < steps + kept[0] % 2) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++)
                flux[i][j] = (u[i][j] + flux[n][j]) % 101;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++)
                u[i][j] += flux[i + 1][j];
        if (u[0][0] % 2)
            for (int j = 0; j < m; j++)
                flux[n][j] = flux[0][m - 1 - j];
        limit++;
    }
}
