// args: n=19 steps=5
void box27(int n, int steps, float u[2][n][n][n], const float weight[3][3][3])
{
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                for (int k = 1; k < n - 1; k++) {
                    float sum = 0;
                    for (int p = 0; p < 3; p++)
                        for (int q = 0; q < 3; q++)
                            for (int r = 0; r < 3; r++)
                                sum += weight[p][q][r] * u[t & 1][i + p - 1][j + q - 1][k + r - 1];
                    u[!(t & 1)][i][j][k] = 0.07f * sum;
                }
}
