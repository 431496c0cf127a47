// args: n=40 m=50 steps=6
// A point source on a periodic grid.
void ring_source(int n, int m, int steps, float u[n][m], float v[n][m])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++)
                v[i][j] = (u[(i + n - 1) % n][j] + u[i][((j - 1) % m + m) % m] + u[i][(j + 1) % m]) / 3;
        v[n / 2][0] += 1;
        float (*held)[m] = u;
        u = v, v = held;
    }
}
