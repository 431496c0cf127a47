// args: n=23 m=45 steps=4
// Lattice Boltzmann on a torus, with a plane for each of nine directions.
static const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const float w[9] = {4 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 36.f, 1 / 36.f, 1 / 36.f, 1 / 36.f};

static void step(int n, int m, float from[9][n][m], float to[9][n][m])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float f[9], density = 0, ux = 0, uy = 0;
            for (int q = 0; q < 9; q++) {
                f[q] = from[q][(i - cy[q] + n) % n][(j - cx[q] + m) % m];
                density += f[q];
                ux += cx[q] * f[q];
                uy += cy[q] * f[q];
            }
            ux /= density;
            uy /= density;
            for (int q = 0; q < 9; q++) {
                float along = 3 * (cx[q] * ux + cy[q] * uy);
                float settled = w[q] * density * (1 + along + 0.5f * along * along - 1.5f * (ux * ux + uy * uy));
                to[q][i][j] = f[q] + 0.6f * (settled - f[q]);
            }
        }
}

void lattice(int n, int m, int steps, float a[9][n][m], float b[9][n][m])
{
    for (int t = 0; t < steps; t++) {
        step(n, m, a, b);
        step(n, m, b, a);
    }
}
