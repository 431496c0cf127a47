// args: n=65536 m=16
// A step of gradient descent with momentum. dw holds the changes of the step before.
#define RATE 0.3f
#define MOMENTUM 0.3f

void backprop_adjust(int n, int m, const float x[n + 1], const float delta[m + 1],
                     float w[n + 1][m + 1], float dw[n + 1][m + 1])
{
    for (int k = 0; k <= n; k++)
        for (int j = 1; j <= m; j++) {
            dw[k][j] = RATE * delta[j] * x[k] + MOMENTUM * dw[k][j];
            w[k][j] += dw[k][j];
        }
}
