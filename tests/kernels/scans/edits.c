// args: n=41 m=83
// The longest common subsequence, with its edges tested in the loop; and the edit distance, in one row.
static int least(int a, int b)
{
    return a < b ? a : b;
}

void edits(int n, int m, const int a[n], const int b[m], int common[n + 1][m + 1], int row[m + 1])
{
    for (int i = 0; i <= n; i++)
        for (int j = 0; j <= m; j++)
            if (i == 0 || j == 0)
                common[i][j] = 0;
            else if (a[i - 1] % 5 == b[j - 1] % 5)
                common[i][j] = common[i - 1][j - 1] + 1;
            else
                common[i][j] = common[i - 1][j] > common[i][j - 1] ? common[i - 1][j] : common[i][j - 1];
    for (int j = 0; j <= m; j++)
        row[j] = j;
    for (int i = 1; i <= n; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= m; j++) {
            int above = row[j];
            row[j] = a[i - 1] % 3 == b[j - 1] % 3 ? diagonal : 1 + least(least(above, row[j - 1]), diagonal);
            diagonal = above;
        }
    }
}
