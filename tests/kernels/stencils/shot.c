// args: n=21 m=37 steps=8
// Three time levels in rotation, with a point source and a receiver.
void shot(int n, int m, int steps, float a[n][n][m], float b[n][n][m], float c[n][n][m], const float pulse[steps],
          float trace[steps])
{
    float (*before)[n][m] = a, (*now)[n][m] = b, (*next)[n][m] = c;
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                for (int k = 2; k < m - 2; k++)
                    next[i][j][k] = 2 * now[i][j][k] - before[i][j][k]
                                  + 0.1f * (now[i - 1][j][k] + now[i + 1][j][k] + now[i][j - 1][k] + now[i][j + 1][k]
                                            + now[i][j][k - 2] + now[i][j][k + 2] - 6 * now[i][j][k]);
        next[n / 2][n / 2][m / 2] += pulse[t];
        trace[t] = next[n / 3][n / 2][m / 4];
        float (*held)[n][m] = before;
        before = now;
        now = next;
        next = held;
    }
}
