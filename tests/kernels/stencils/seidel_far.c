// args: n=27 m=40 steps=3
// In place, with new values from far to the right in the rows above, and clamped edges.
void seidel_far(int n, int m, int steps, int u[n][m], const int source[n][m], long total[steps])
{
    for (int t = 0; t < steps; t++) {
        long sum = 0;
        for (int i = 2; i < n - 1; i++)
            for (int j = 0; j < m; j++) {
                int left = j > 0 ? j - 1 : 0, far_left = j > 1 ? j - 2 : 0, far_right = j + 3 < m ? j + 3 : m - 1;
                u[i][j] = (u[i][left] + 3 * u[i - 1][far_right] + u[i - 2][j] + 5 * u[i + 1][far_left] + source[i][j]) % 1009;
                sum += u[i][j];
            }
        total[t] = sum;
    }
}
