// args: count=5 n=40 m=35
// Each of a batch of wavefronts rounds its cells, and adds them to the total that its key names.
#include <math.h>

void keyed_tables(int count, int n, int m, const int key[count], const double x[n][m], int table[count][n][m],
                  int totals[2][n][m])
{
    for (int p = 0; p < count; p++)
        for (int i = 1; i < n; i++)
            for (int j = 1; j < m; j++) {
                table[p][i][j] = (table[p][i - 1][j] + table[p][i][j - 1] + (int)round(9 * x[i][j])) % 101;
                totals[key[p] % 2][i][j] += table[p][i][j];
            }
}
