// args: n=75 m=53
// Three tables that need each other, with the best score and its place.
static int most(int a, int b)
{
    return a > b ? a : b;
}

void local_alignment(int n, int m, const int a[n], const int b[m], int h[n + 1][m + 1], short e[n + 1][m + 1],
                     int f[n + 1][m + 1], int best[3])
{
    int score = -1, row = 0, column = 0;
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= m; j++) {
            e[i][j] = most(e[i][j - 1] - 1, h[i][j - 1] - 4);
            f[i][j] = most(f[i - 1][j] - 1, h[i - 1][j] - 4);
            h[i][j] = most(most(0, h[i - 1][j - 1] + (a[i - 1] % 4 == b[j - 1] % 4 ? 5 : -3)), most(e[i][j], f[i][j]));
            if (h[i][j] > score) {
                score = h[i][j];
                row = i;
                column = j;
            }
        }
    best[0] = score;
    best[1] = row;
    best[2] = column;
}
