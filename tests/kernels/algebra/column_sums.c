// args: n=37 m=53
void column_sums(int n, int m, const float a[n][m], float sums[m])
{
    for (int j = 0; j < m; j++) {
        float sum = 0;
        for (int i = 0; i < n; i++)
            sum += a[i][j];
        sums[j] = sum;
    }
}
