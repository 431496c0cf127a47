// args: n=37 m=53
void transposed_product(int n, int m, const float a[n][m], const float x[n], float y[m])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            y[j] += a[i][j] * x[i];
}
