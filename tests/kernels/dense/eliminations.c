// args: n=43 m=29
// LU with the pivots outermost: of a square, of a tall matrix, and with a right-hand side and factors kept apart.
void eliminations(int n, int m, float a[n][n], double tall[n + m][m], float u[n][n], float l[n][n], float rhs[n])
{
    for (int i = 0; i < n; i++) {
        a[i][i] += n;
        u[i][i] += n;
    }
    for (int i = 0; i < m; i++)
        tall[i][i] += m;
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++) {
            a[i][k] /= a[k][k];
            for (int j = k + 1; j < n; j++)
                a[i][j] -= a[i][k] * a[k][j];
        }
    for (int k = 0; k < m; k++) {
        double inverse = 1 / tall[k][k];
        for (int i = k + 1; i < n + m; i++)
            tall[i][k] *= inverse;
        for (int j = k + 1; j < m; j++)
            for (int i = k + 1; i < n + m; i++)
                tall[i][j] -= tall[i][k] * tall[k][j];
    }
    for (int k = 0; k < n - 1; k++)
        for (int i = k + 1; i < n; i++) {
            float factor = u[i][k] / u[k][k];
            l[i][k] = factor;
            for (int j = k; j < n; j++)
                u[i][j] -= factor * u[k][j];
            rhs[i] -= factor * rhs[k];
        }
}
