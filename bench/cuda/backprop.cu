#include "simple.cuh"

// A row of blocks for each hidden unit.
__global__ void forward(int n, int m, const float *x, const float *w, float *sums)
{
    float sum = 0;
    EACH(k, n + 1)
        sum += w[k * (m + 1) + blockIdx.y + 1] * (k ? x[k] : 1);
    add_up(sums + blockIdx.y + 1, sum);
}

// One block, with a thread for each unit of the hidden layer.
__global__ void outer_layer(int m, float target, const float *sums, float *x, float *w2, float *dw2, float *hidden,
                            float *delta_hidden, float *output)
{
    __shared__ float sum;
    const int j = threadIdx.x;
    const float h = j == 0 ? 1 : j <= m ? 1 / (1 + expf(-sums[j])) : 0;
    sum = 0;
    add_up(&sum, j <= m ? w2[2 * j + 1] * h : 0);
    const float o = 1 / (1 + expf(-sum)), delta = o * (1 - o) * (target - o);
    if (j == 0)
        x[0] = 1, *output = o;
    else if (j <= m)
        hidden[j - 1] = h, delta_hidden[j - 1] = h * (1 - h) * delta * w2[2 * j + 1];
    if (j <= m)
        w2[2 * j + 1] += dw2[2 * j + 1] = 0.3f * delta * h + 0.3f * dw2[2 * j + 1];
}

__global__ void adjust(int n, int m, const float *x, const float *delta, float *w, float *dw)
{
    CELL(cell, (n + 1) * m);
    const int k = cell / m, j = cell % m, at = k * (m + 1) + j + 1;
    w[at] += dw[at] = 0.3f * delta[j] * x[k] + 0.3f * dw[at];
}

extern "C" void backprop(int n, int m, float target, float *x, float *w1, float *w2, float *dw1, float *dw2, float *hidden,
                         float *delta_hidden, float *output)
{
    SCRATCH(float, sums, m + 1);
    clear(sums, m + 1);
    forward<<<dim3(64, m), BLOCK>>>(n, m, x, w1, sums);
    outer_layer<<<1, (m + 32) / 32 * 32>>>(m, target, sums, x, w2, dw2, hidden, delta_hidden, output);
    adjust<<<blocks((n + 1) * m), BLOCK>>>(n, m, x, delta_hidden, w1, dw1);
}
