// args: n=31 m=67 size=7
void convolve(int n, int m, int size, const float in[n + size][m + size], const float weight[size][size],
              float out[n][m])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float sum = 0;
            for (int p = 0; p < size; p++)
                for (int q = 0; q < size; q++)
                    sum += weight[p][q] * in[i + p][j + q];
            out[i][j] = sum;
        }
}
