// args: n=7 m=83 radius=3 points=6
// Windows whose size only the run knows: clipped at the edges, clamped to them, and by a table of offsets.
void windows(int n, int m, int radius, int points, const float image[n][m], const int offset[points],
             float peak[n][m], float blurred[n][m], float spread[n][m])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float largest = 0;
            for (int y = -radius; y <= radius; y++)
                for (int x = -radius; x <= radius; x++)
                    if (i + y >= 0 && i + y < n && j + x >= 0 && j + x < m && image[i + y][j + x] > largest)
                        largest = image[i + y][j + x];
            peak[i][j] = largest;
        }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float sum = 0;
            for (int x = -radius; x <= radius; x++)
                sum += image[i][j - x < 0 ? 0 : j - x >= m ? m - 1 : j - x];
            blurred[i][j] = sum;
        }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m - 4; j++) {
            float sample[points], mean = 0, squares = 0;
            for (int p = 0; p < points; p++) {
                sample[p] = image[i][j + offset[p] / 20];
                mean += sample[p] / points;
            }
            for (int p = 0; p < points; p++)
                squares += (sample[p] - mean) * (sample[p] - mean);
            spread[i][j] = squares;
        }
}
