// args: n=37 m=53
void matvec(int n, int m, const float a[n][m], const float x[m], float y[n])
{
    for (int i = 0; i < n; i++) {
        y[i] = 0;
        for (int j = 0; j < m; j++)
            y[i] += a[i][j] * x[j];
    }
}
