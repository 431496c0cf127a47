// args: n=23 m=45
// Products of rows, added into a triangle.
void gram(int n, int m, const float a[n][m], float c[n][n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            c[i][j] *= 0.5f;
            for (int k = 0; k < m; k++)
                c[i][j] += a[i][k] * a[j][k];
        }
}
