// args: n=27 m=35 inner=21 sets=3
// Products that are no sums of floats: bytes into integers, shortest paths, and a batch of squared distances.
void other_sums(int n, int m, int inner, int sets, const signed char a[n][inner], const int b[inner][m], int c[n][m],
                int path[n][m], const double x[sets][n][inner], const double y[m][inner], double distance[sets][n][m])
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < inner; k++)
            for (int j = 0; j < m; j++)
                c[i][j] += a[i][k] * b[k][j];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            for (int k = 0; k < inner; k++)
                path[i][j] = a[i][k] + b[k][j] < path[i][j] ? a[i][k] + b[k][j] : path[i][j];
    for (int set = 0; set < sets; set++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++) {
                double sum = 0;
                for (int k = 0; k < inner; k++)
                    sum += (x[set][i][k] - y[j][k]) * (x[set][i][k] - y[j][k]);
                distance[set][i][j] = sum;
            }
}
