#include "simple.cuh"

#include <vector>

__global__ void distances(int n, float latitude, float longitude, const float2 *records, float *dist)
{
    CELL(i, n);
    const float north = records[i].x - latitude, east = records[i].y - longitude;
    dist[i] = sqrtf(north * north + east * east);
}

// As in Rodinia, the host picks the nearest.
extern "C" void nn(int n, int k, float latitude, float longitude, const float2 *records, float *dist, int *nearest)
{
    static std::vector<float> all(n);
    std::vector<float> best(k, INFINITY);
    std::vector<int> found(k, -1);
    distances<<<blocks(n), BLOCK>>>(n, latitude, longitude, records, dist);
    transfer(all.data(), dist, n * sizeof *dist);
    for (int i = 0; i < n; i++)
        if (all[i] < best[k - 1]) {
            int place = k - 1;
            for (; place > 0 && all[i] < best[place - 1]; place--)
                best[place] = best[place - 1], found[place] = found[place - 1];
            best[place] = all[i], found[place] = i;
        }
    transfer(nearest, found.data(), k * sizeof *nearest);
}
