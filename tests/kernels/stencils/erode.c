// args: n=37 m=101 steps=3
// Bytes: the least of a cross, then a mean that is computed in `int`.
#define MIN(a, b) ((a) < (b) ? (a) : (b))

void erode(int n, int m, int steps, unsigned char a[n][m], unsigned char b[n][m])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++)
                b[i][j] = MIN(MIN(a[i - 1][j], a[i + 1][j]), MIN(a[i][j - 1], a[i][j + 1]));
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++)
                a[i][j] = (b[i - 1][j] + b[i + 1][j] + b[i][j - 1] + b[i][j + 1] + 4 * b[i][j] + 4) >> 3;
    }
}
