// args: n=70 size=16
// Blocks whose size is a parameter.
void blocked(int n, int size, const float a[n][n], const float b[n][n], float c[n][n])
{
    for (int ii = 0; ii < n; ii += size)
        for (int kk = 0; kk < n; kk += size)
            for (int i = ii; i < ii + size && i < n; i++)
                for (int k = kk; k < kk + size && k < n; k++)
                    for (int j = 0; j < n; j++)
                        c[i][j] += a[i][k] * b[k][j];
}
