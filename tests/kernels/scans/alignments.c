// args: n=307 m=77 gap=10
// Global alignment through a table of scores, and local alignment with its best score.
static int greater(int a, int b)
{
    return a > b ? a : b;
}

int alignments(int n, int m, int gap, const int a[n], const int b[m], const int score[100][100],
               int global[n + 1][m + 1], int local[n + 1][m + 1])
{
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= m; j++) {
            int match = global[i - 1][j - 1] + score[b[j - 1]][a[i - 1]] - 50;
            global[i][j] = greater(greater(match, global[i - 1][j] - gap), global[i][j - 1] - gap);
        }
    int best = 0;
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= m; j++) {
            int match = local[i - 1][j - 1] + (a[i - 1] % 4 == b[j - 1] % 4 ? 9 : -7);
            local[i][j] = greater(0, greater(match, greater(local[i - 1][j], local[i][j - 1]) - gap));
            best = greater(best, local[i][j]);
        }
    return best;
}
