#include "simple.cuh"

// As in Rodinia, the points are transposed once, so that a warp's loads lie side by side.
__global__ void transpose(int n, int d, const float *points, float *features)
{
    CELL(i, n);
    for (int f = 0; f < d; f++)
        features[f * n + i] = points[i * d + f];
}

__global__ void assign(int n, int d, int k, const float *features, const float *centres, int *member, int *changed)
{
    int moved = 0;
    EACH(i, n) {
        int nearest = 0;
        float least = INFINITY;
        for (int c = 0; c < k; c++) {
            float distance = 0;
            for (int f = 0; f < d; f++) {
                const float apart = features[f * n + i] - centres[c * d + f];
                distance += apart * apart;
            }
            if (distance < least)
                least = distance, nearest = c;
        }
        moved += member[i] != nearest;
        member[i] = nearest;
    }
    add_up(changed, moved);
}

// Each block first sums in shared memory. The clusters' sizes follow their sums.
__global__ void gather(int n, int d, int k, const float *points, const int *member, float *sums)
{
    extern __shared__ float own[];
    for (int at = threadIdx.x; at < k * d + k; at += BLOCK)
        own[at] = 0;
    __syncthreads();
    EACH(at, n * d) {
        const int c = member[at / d], f = at % d;
        atomicAdd(&own[c * d + f], points[at]);
        if (f == 0)
            atomicAdd(&own[k * d + c], 1.0f);
    }
    __syncthreads();
    for (int at = threadIdx.x; at < k * d + k; at += BLOCK)
        atomicAdd(&sums[at], own[at]);
}

__global__ void average(int d, int k, const float *sums, float *centres)
{
    CELL(at, k * d);
    if (sums[k * d + at / d] > 0)
        centres[at] = sums[at] / sums[k * d + at / d];
}

extern "C" void kmeans(int n, int d, int k, int limit, const float *points, float *centres, int *member, int *changed)
{
    SCRATCH(float, features, n * d); SCRATCH(float, sums, k * d + k);
    transpose<<<blocks(n), BLOCK>>>(n, d, points, features);
    copy(centres, points, k * d);
    cudaMemsetAsync(member, -1, n * sizeof *member);
    clear(changed, limit);
    for (int pass = 0; pass < limit && (pass == 0 || fetch(changed + pass - 1) > 0); pass++) {
        assign<<<blocks(n), BLOCK>>>(n, d, k, features, centres, member, changed + pass);
        clear(sums, k * d + k);
        gather<<<STRIDING, BLOCK, (k * d + k) * sizeof(float)>>>(n, d, k, points, member, sums);
        average<<<blocks(k * d), BLOCK>>>(d, k, sums, centres);
    }
}
