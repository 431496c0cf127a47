// args: n=101
// Recurrences that are no scans, and a table that changes while it is read.
void near_misses(int n, const int x[n], int a[n], int b[n], int c[n], int d[n], int e[n], int table[100][100],
                 int looked_up[301][n])
{
    for (int i = 2; i < n; i++)
        a[i] = (a[i - 1] > x[i] ? a[i - 1] : x[i]) - a[i - 2] % 7;
    for (int i = 1; i < n; i++)
        b[i] = x[i] - b[i - 1];
    for (int i = 1; i < n; i++) {
        int raised = c[i - 1] + 3 > x[i] ? c[i - 1] + 3 : x[i];
        c[i] = raised < 90 - i % 9 ? raised : 90 - i % 9;
    }
    for (int i = 1; i < n; i++)
        if (x[i] > 30)
            d[i] = d[i - 1] + x[i];
    for (int i = 1; i < n; i++)
        e[i] = e[i - 1] - x[i] > 0 ? e[i - 1] - x[i] : x[i - 1];
    for (int i = 0; i < 301; i++) {
        for (int j = 0; j < n; j++)
            looked_up[i][j] = table[i % 100][x[j]];
        table[(i + 1) % 100][x[0]] = i;
    }
}
