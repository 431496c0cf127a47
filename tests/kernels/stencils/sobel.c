// args: n=29 m=131
#include <stdlib.h>

void sobel(int n, int m, const unsigned char in[n][m], unsigned char out[n][m])
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++) {
            int gx = in[i - 1][j + 1] + 2 * in[i][j + 1] + in[i + 1][j + 1]
                   - in[i - 1][j - 1] - 2 * in[i][j - 1] - in[i + 1][j - 1];
            int gy = in[i + 1][j - 1] + 2 * in[i + 1][j] + in[i + 1][j + 1]
                   - in[i - 1][j - 1] - 2 * in[i - 1][j] - in[i - 1][j + 1];
            int size = abs(gx) + abs(gy);
            out[i][j] = size > 255 ? 255 : size;
        }
}
