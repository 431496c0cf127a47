// args: n=37 m=26
// Triangular solves with many right-hand sides, from the left and from the right.
void solves(int n, int m, float t[n][n], float x[n][m], float y[m][n])
{
    for (int i = 0; i < n; i++)
        t[i][i] += n;
    for (int j = 0; j < m; j++)
        for (int i = 0; i < n; i++) {
            for (int k = 0; k < i; k++)
                x[i][j] -= t[i][k] * x[k][j];
            x[i][j] /= t[i][i];
        }
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            float sum = y[i][j];
            for (int k = 0; k < j; k++)
                sum -= y[i][k] * t[k][j];
            y[i][j] = sum / t[j][j];
        }
}
