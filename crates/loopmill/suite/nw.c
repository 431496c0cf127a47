// args: m=2048 n=2048 gap=10
// Needleman-Wunsch: the scores of the best global alignments of all prefixes of a and b.
#define SYMBOLS 24

void nw(int m, int n, int gap, const int a[m], const int b[n],
        const int substitution[SYMBOLS][SYMBOLS], int score[m + 1][n + 1])
{
    for (int i = 0; i <= m; i++)
        score[i][0] = -i * gap;
    for (int j = 0; j <= n; j++)
        score[0][j] = -j * gap;

    for (int i = 1; i <= m; i++)
        for (int j = 1; j <= n; j++) {
            int match = score[i - 1][j - 1] + substitution[a[i - 1]][b[j - 1]];
            int deletion = score[i - 1][j] - gap;
            int insertion = score[i][j - 1] - gap;
            int best = match > deletion ? match : deletion;
            score[i][j] = best > insertion ? best : insertion;
        }
}
