// args: count=3 n=37 m=45
// Dynamic time warping of several pairs, each in a table of its own, which is walked column by column.
#include <math.h>

void batch(int count, int n, int m, const float a[count][n], const float b[count][m], float distance[count])
{
    for (int p = 0; p < count; p++) {
        float cost[n + 1][m + 1];
        for (int i = 0; i <= n; i++)
            for (int j = 0; j <= m; j++)
                cost[i][j] = i + j ? INFINITY : 0;
        for (int j = 1; j <= m; j++)
            for (int i = 1; i <= n; i++)
                cost[i][j] = fabsf(a[p][i - 1] - b[p][j - 1]) + fminf(cost[i - 1][j - 1], fminf(cost[i - 1][j], cost[i][j - 1]));
        distance[p] = cost[n][m];
    }
}
