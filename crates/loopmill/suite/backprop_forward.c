// args: n=65536 m=16
// A layer of m sigmoid units over n inputs. Unit 0 of each layer is the bias, which is 1.
#include <math.h>

void backprop_forward(int n, int m, const float x[n + 1], const float w[n + 1][m + 1], float y[m + 1])
{
    y[0] = 1;
    for (int j = 1; j <= m; j++) {
        float sum = 0;
        for (int k = 0; k <= n; k++)
            sum += w[k][j] * x[k];
        y[j] = 1 / (1 + expf(-sum));
    }
}
