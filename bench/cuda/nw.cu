#include "simple.cuh"

// As in Rodinia, a launch takes one anti-diagonal of tiles, and a block walks through its tile in shared memory.
constexpr int TILE = 32, SYMBOLS = 24;

__global__ void borders(int m, int n, int gap, int *score)
{
    CELL(i, max(m, n) + 1);
    if (i <= m) score[(size_t)i * (n + 1)] = -i * gap;
    if (i <= n) score[i] = -i * gap;
}

__global__ void tiles(int m, int n, int gap, int diagonal, int first, const int *a, const int *b, const int *substitution, int *score)
{
    __shared__ int h[TILE + 1][TILE + 2], match[TILE][TILE];
    const int top = (first + blockIdx.x) * TILE, left = (diagonal - first - blockIdx.x) * TILE, t = threadIdx.x;
    const int rows = min(TILE, m - top), cols = min(TILE, n - left);
    int *corner = score + (size_t)top * (n + 1) + left;
    if (t == 0) h[0][0] = *corner;
    if (t < cols) h[0][t + 1] = corner[t + 1];
    if (t < rows) h[t + 1][0] = corner[(size_t)(t + 1) * (n + 1)];
    for (int i = 0; i < rows && t < cols; i++)
        match[i][t] = substitution[a[top + i] * SYMBOLS + b[left + t]];
    __syncthreads();
    for (int step = 0; step < 2 * TILE - 1; step++) {
        const int i = step - t;
        if (i >= 0 && i < rows && t < cols)
            h[i + 1][t + 1] = max(h[i][t] + match[i][t], max(h[i][t + 1], h[i + 1][t]) - gap);
        __syncthreads();
    }
    for (int i = 1; i <= rows && t < cols; i++)
        corner[(size_t)i * (n + 1) + t + 1] = h[i][t + 1];
}

extern "C" void nw(int m, int n, int gap, const int *a, const int *b, const int *substitution, int *score)
{
    const int down = (m + TILE - 1) / TILE, across = (n + TILE - 1) / TILE;
    borders<<<blocks(max(m, n) + 1), BLOCK>>>(m, n, gap, score);
    for (int diagonal = 0; diagonal < down + across - 1; diagonal++) {
        const int first = max(0, diagonal - across + 1);
        tiles<<<min(diagonal + 1, down) - first, TILE>>>(m, n, gap, diagonal, first, a, b, substitution, score);
    }
}
