// args: n=13 m=1024 steps=3
// Four planes of one array, whose rows are a whole page long: they all meet in the same cache sets.
void planes(int n, int m, int steps, float u[4][n][m], float most[steps])
{
    for (int t = 0; t < steps; t++) {
        float largest = 0;
        for (int i = 1; i < n - 1; i++)
            for (int j = 3; j < m - 2; j++) {
                float mean = 0.25f * (u[0][i - 1][j] + u[0][i + 1][j] + u[0][i][j - 1] + u[0][i][j + 2]);
                u[1][i][j] = mean;
                u[2][i][j] = u[0][i][j] - mean;
                largest = mean > largest ? mean : largest;
            }
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++) {
                u[0][i][j] = 0.5f * (u[1][i - 1][j] + u[1][i + 1][j]) + u[2][i][j];
                if (u[1][i][j] > 0.5f)
                    u[3][i][j] = u[2][i][j + 1];
            }
        most[t] = largest;
    }
}
