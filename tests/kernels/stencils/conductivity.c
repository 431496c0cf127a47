// args: n=41 m=53 steps=5
// Diffusion with a coefficient for each face.
void conductivity(int n, int m, int steps, const float kx[n][m], const float ky[n][m], float u[n][m], float v[n][m])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++)
                v[i][j] = u[i][j] + 0.2f * (kx[i][j + 1] * (u[i][j + 1] - u[i][j]) - kx[i][j] * (u[i][j] - u[i][j - 1])
                                            + ky[i + 1][j] * (u[i + 1][j] - u[i][j]) - ky[i][j] * (u[i][j] - u[i - 1][j]));
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++)
                u[i][j] = v[i][j];
    }
}
