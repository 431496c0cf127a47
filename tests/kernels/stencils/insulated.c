// args: n=39 m=53 steps=7
// Edges copied from their neighbours, a residual for each step, and its greatest value.
#include <math.h>

double insulated(int n, int m, int steps, double u[n][m], double residual[steps])
{
    double v[n][m], worst = 0;
    for (int t = 0; t < steps; t++) {
        for (int j = 0; j < m; j++) {
            u[0][j] = u[n > 1][j];
            u[n - 1][j] = u[n > 1 ? n - 2 : 0][j];
        }
        for (int i = 0; i < n; i++)
            u[i][0] = 1;
        residual[t] = 0;
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++) {
                v[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
                residual[t] += fabs(v[i][j] - u[i][j]);
            }
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++)
                u[i][j] = v[i][j];
        worst = fmax(worst, residual[t]);
    }
    return worst;
}
