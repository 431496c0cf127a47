#include "simple.cuh"

__global__ void scale(int n, int k, float *a)
{
    CELL(i, n - 1 - k);
    a[(size_t)(k + 1 + i) * n + k] /= a[(size_t)k * n + k];
}

__global__ void update(int n, int k, float *a)
{
    CELL(j, n - 1 - k);
    float *row = a + (size_t)(k + 1 + blockIdx.y) * n;
    row[k + 1 + j] -= row[k] * a[(size_t)k * n + k + 1 + j];
}

extern "C" void lud(int n, float *a)
{
    for (int k = 0; k < n - 1; k++) {
        scale<<<blocks(n - 1 - k), BLOCK>>>(n, k, a);
        update<<<dim3(blocks(n - 1 - k), n - 1 - k), BLOCK>>>(n, k, a);
    }
}
