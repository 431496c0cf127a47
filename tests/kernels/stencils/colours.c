// args: n=29 m=53
// Pixels of three bytes.
void colours(int n, int m, const unsigned char in[n][m][3], unsigned char out[n][m][3], float grey[n][m])
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++)
            for (int c = 0; c < 3; c++)
                out[i][j][c] = (in[i - 1][j][c] + in[i + 1][j][c] + in[i][j - 1][c] + in[i][j + 1][c]) / 4;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            grey[i][j] = 0.3f * out[i][j][0] + 0.6f * out[i][j][1] + 0.1f * out[i][j][2];
}
