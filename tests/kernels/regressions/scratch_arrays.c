// args: n=40 m=50
// Scratch arrays declared at the top. The first two nests fill theirs in every trip; the last keeps a row.
void scratch_arrays(int n, int m, float a[n][m], float out[n][m])
{
    float w[9], c[m], d[m], above[m];
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++) {
            int k = 0;
            for (int u = -1; u <= 1; u++)
                for (int v = -1; v <= 1; v++)
                    w[k++] = a[i + u][j + v];
            for (int p = 1; p < 9; p++)
                for (int q = p; q > 0 && w[q - 1] > w[q]; q--) {
                    float held = w[q];
                    w[q] = w[q - 1], w[q - 1] = held;
                }
            out[i][j] = w[4];
        }
    for (int i = 0; i < n; i++) {
        c[0] = 0.3f, d[0] = a[i][0];
        for (int j = 1; j < m; j++) {
            c[j] = 1 / (3 - c[j - 1]);
            d[j] = (a[i][j] - d[j - 1]) * c[j];
        }
        for (int j = m - 2; j >= 0; j--)
            a[i][j] = d[j] - c[j] * a[i][j + 1];
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            if (i > 0)
                out[i][j] -= above[j];
            above[j] = a[i][j];
        }
}
