// args: n=11 m=70
// Subscripts that are arithmetic on the index, in loads and in stores, inside a branch and outside.
void resample(int n, int m, const float coarse[n][m], float fine[n][m], float mirrored[n][2 * m])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float x = coarse[i / 2][(j - 3) / 2 < 0 ? 0 : (j - 3) / 2], y = fine[i][j];
            float blend = (x + y) * (x - y) + 0.5f * x * x - 0.25f * y * y + 3 * x * y;
            fine[i][j] = blend;
            if (y > 0.3f)
                mirrored[i][2 * (m - 1 - j)] = blend * blend - coarse[i][j % 7] * y;
        }
}
