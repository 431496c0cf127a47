// args: n=5 m=3 inner=1300
// Few cells with long reductions, and many cells that each go through the same data.
void long_sums(int n, int m, int inner, const int a[inner][n], const int b[inner][m], long dot[n][m], int least[n][m],
               const float x[inner], float nearest[inner], int which[inner])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            long sum = dot[i][j];
            int low = 1000;
            for (int k = 1; k < inner; k++) {
                sum += a[k][i] * b[k][j];
                low = a[k][i] + b[k][j] < low ? a[k][i] + b[k][j] : low;
            }
            dot[i][j] = sum + low;
            least[i][j] = low;
        }
    for (int i = 0; i < inner; i++) {
        float best = nearest[i];
        int at = -1;
        for (int k = 0; k < inner; k++) {
            float apart = (x[i] - x[k]) * (x[i] - x[k]) + a[k][0];
            if (k != i && apart < best) {
                best = apart;
                at = k;
            }
        }
        nearest[i] = best;
        which[i] = at;
    }
}
