// args: pairs=1024 m=128 n=128 gap=10
// Many small alignments, of which only the final scores are kept.
#include "nw.c"

void nw_batch(int pairs, int m, int n, int gap, const int a[pairs][m], const int b[pairs][n],
              const int substitution[SYMBOLS][SYMBOLS], int best[pairs])
{
    for (int p = 0; p < pairs; p++) {
        int score[m + 1][n + 1];
        nw(m, n, gap, a[p], b[p], substitution, score);
        best[p] = score[m][n];
    }
}
