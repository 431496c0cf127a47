// args: n=39 m=22
// Products into a triangle, of a triangle, and of two.
void triangles(int n, int m, const float a[n][m], const float b[n][m], const float t[n][n], float c[n][n],
               float d[n][m], float e[n][n])
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < m; k++)
            for (int j = 0; j <= i; j++)
                c[i][j] += a[j][k] * b[i][k] + b[j][k] * a[i][k];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            for (int k = 0; k <= i; k++)
                d[i][j] += t[i][k] * b[k][j];
    for (int i = 0; i < n; i++)
        for (int j = i; j < n; j++) {
            float sum = 0;
            for (int k = i; k <= j; k++)
                sum += t[i][k] * t[k][j];
            e[i][j] = sum;
        }
}
