// args: n=23 m=45 inner=19
void matmul(int n, int m, int inner, const float a[n][inner], const float b[inner][m], float c[n][m])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float sum = 0;
            for (int k = 0; k < inner; k++)
                sum += a[i][k] * b[k][j];
            c[i][j] = sum;
        }
}
