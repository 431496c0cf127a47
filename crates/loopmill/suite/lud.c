// args: n=1024
// LU decomposition in place, without pivoting. The unit diagonal of L is not stored.
void lud(int n, float a[n][n])
{
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++) {
            a[i][k] /= a[k][k];
            for (int j = k + 1; j < n; j++)
                a[i][j] -= a[i][k] * a[k][j];
        }
}
