// The suite's backprop.
#include <math.h>

#define RATE 0.3f
#define MOMENTUM 0.3f

static void backprop_adjust(int n, int m, const float x[n + 1], const float delta[m + 1],
                            float w[n + 1][m + 1], float dw[n + 1][m + 1])
{
#pragma omp parallel for if (n > 1000)
    for (int k = 0; k <= n; k++)
#pragma omp simd
        for (int j = 1; j <= m; j++) {
            dw[k][j] = RATE * delta[j] * x[k] + MOMENTUM * dw[k][j];
            w[k][j] += dw[k][j];
        }
}

static void backprop_forward(int n, int m, const float x[n + 1], const float w[n + 1][m + 1], float y[m + 1])
{
    y[0] = 1;
#pragma omp parallel for if (n > 1000)
    for (int j = 1; j <= m; j++) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int k = 0; k <= n; k++)
            sum += w[k][j] * x[k];
        y[j] = 1 / (1 + expf(-sum));
    }
}

void backprop(int n, int m, float target, float x[n + 1],
              float w1[n + 1][m + 1], float w2[m + 1][2], float dw1[n + 1][m + 1], float dw2[m + 1][2],
              float hidden[m], float delta_hidden[m], float output[1])
{
    float h[m + 1], delta_h[m + 1], o[2], delta_o[2];

    x[0] = 1;
    backprop_forward(n, m, x, w1, h);
    backprop_forward(m, 1, h, w2, o);

    delta_o[1] = o[1] * (1 - o[1]) * (target - o[1]);
    for (int j = 1; j <= m; j++)
        delta_h[j] = h[j] * (1 - h[j]) * delta_o[1] * w2[j][1];

    backprop_adjust(m, 1, h, delta_o, w2, dw2);
    backprop_adjust(n, m, x, delta_h, w1, dw1);

    for (int j = 1; j <= m; j++) {
        hidden[j - 1] = h[j];
        delta_hidden[j - 1] = delta_h[j];
    }
    output[0] = o[1];
}
