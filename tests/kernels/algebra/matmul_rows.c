// args: n=23 m=45 inner=19
void matmul(int n, int m, int inner, const double a[n][inner], const double b[inner][m], double c[n][m])
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < inner; k++)
            for (int j = 0; j < m; j++)
                c[i][j] += a[i][k] * b[k][j];
}
