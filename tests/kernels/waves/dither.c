// args: n=67 m=120 steps=2
// Cells that store ahead of themselves, cells with a loop over all before them, and a sweep with far neighbours.
void dither(int n, int m, int steps, float image[n + 1][m + 2], int gaps[n][m], double u[n + 4][m + 4])
{
    for (int i = 0; i < n; i++)
        for (int j = 1; j <= m; j++) {
            float error = image[i][j] - (image[i][j] > 0.5f);
            image[i][j] -= error;
            image[i][j + 1] += error * 0.4375f;
            image[i + 1][j - 1] += error * 0.1875f;
            image[i + 1][j] += error * 0.3125f;
            image[i + 1][j + 1] += error * 0.0625f;
        }
    for (int i = 1; i < n; i++)
        for (int j = 0; j < m; j++) {
            int best = gaps[i - 1][j] - 1;
            for (int k = 0; k < j; k++)
                best = gaps[i][k] - (j - k) > best ? gaps[i][k] - (j - k) : best;
            gaps[i][j] += best / 2;
        }
    for (int t = 0; t < steps; t++)
        for (int i = 2; i < n + 2; i++)
            for (int j = 2; j < m + 2; j++)
                if ((i + t) % 3)
                    u[i][j] += 0.1 * (u[i - 2][j + 1] + u[i - 2][j] - u[i][j - 2] + u[i + 2][j - 2] - u[i - 1][j - 2]);
}
