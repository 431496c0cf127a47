// args: n=39 m=57 steps=5
// The data choose the neighbour.
void upwind(int n, int m, int steps, const double wind[n][m], double c[n][m], double next[n][m])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++) {
                double speed = wind[i][j] - 0.5, slope;
                if (speed > 0)
                    slope = 2 * c[i][j] - c[i][j - 1] - c[i - 1][j];
                else
                    slope = c[i][j + 1] + c[i + 1][j] - 2 * c[i][j];
                next[i][j] = c[i][j] - 0.4 * speed * slope;
            }
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++)
                c[i][j] = next[i][j];
    }
}
