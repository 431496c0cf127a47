// args: n=40 m=33 steps=4
// Row pointers that hand their values on, and one loop that copies the inner rows.
void walking_rows(int n, int m, int steps, float *a, float *b)
{
    for (int t = 0; t < steps; t++) {
        const float *up = a, *row = a + m, *down = a + 2 * m;
        for (int i = 1; i < n - 1; i++) {
            for (int j = 1; j < m - 1; j++)
                b[i * m + j] = 0.25f * (up[j] + down[j] + row[j - 1] + row[j + 1]);
            up = row, row = down, down += m;
        }
        for (int k = m; k < (n - 1) * m; k++)
            a[k] = b[k];
    }
}
