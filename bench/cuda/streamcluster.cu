#include "simple.cuh"

// As in Rodinia, the points are transposed once, so that a warp's loads lie side by side.
__global__ void transpose(int n, int d, const float *points, float *features)
{
    CELL(i, n);
    for (int f = 0; f < d; f++)
        features[f * n + i] = points[i * d + f];
}

__device__ float squared_distance(int n, int d, const float *features, int i, const float *other)
{
    float sum = 0;
#pragma unroll 16
    for (int f = 0; f < d; f++)
        sum += (features[f * n + i] - other[f]) * (features[f * n + i] - other[f]);
    return sum;
}

__global__ void first_costs(int n, int d, const float *features, const float *points, const float *weight, const int *assign, float *cost)
{
    CELL(i, n);
    cost[i] = weight[i] * squared_distance(n, d, features, i, points + assign[i] * d);
}

__global__ void mark(int n, double z, const int *assign, double *saving, double *change)
{
    CELL(i, n);
    saving[assign[i]] = z;
    if (i == 0)
        *change = z;
}

__global__ void gain(int n, int d, const int *candidate, const float *features, const float *points, const float *weight,
                     const int *assign, const float *cost, float *trial, double *saving, double *change)
{
    double own = 0;
    EACH(i, n) {
        const float there = trial[i] = weight[i] * squared_distance(n, d, features, i, points + *candidate * d);
        if (there < cost[i])
            own += there - cost[i];
        else
            atomicAdd(&saving[assign[i]], (double)(cost[i] - there));
    }
    add_up(change, own);
}

__global__ void closings(int n, const double *saving, double *change)
{
    double own = 0;
    EACH(c, n)
        own -= fmax(saving[c], 0.0);
    add_up(change, own);
}

__global__ void open_centre(int n, const int *candidate, const double *change, const double *saving, const float *trial, int *assign, float *cost)
{
    CELL(i, n);
    if (*change < 0 && (trial[i] < cost[i] || saving[assign[i]] > 0))
        assign[i] = *candidate, cost[i] = trial[i];
}

extern "C" void streamcluster(int n, int d, int tries, double z, const float *points, const float *weight,
                              const int *candidates, int *assign, float *cost, double *change)
{
    SCRATCH(float, features, n * d); SCRATCH(float, trial, n); SCRATCH(double, saving, n);
    transpose<<<blocks(n), BLOCK>>>(n, d, points, features);
    first_costs<<<blocks(n), BLOCK>>>(n, d, features, points, weight, assign, cost);
    for (int t = 0; t < tries; t++) {
        clear(saving, n);
        mark<<<blocks(n), BLOCK>>>(n, z, assign, saving, change + t);
        gain<<<blocks(n), BLOCK>>>(n, d, candidates + t, features, points, weight, assign, cost, trial, saving, change + t);
        closings<<<blocks(n), BLOCK>>>(n, saving, change + t);
        open_centre<<<blocks(n), BLOCK>>>(n, candidates + t, change + t, saving, trial, assign, cost);
    }
}
