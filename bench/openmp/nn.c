// The suite's nn. The insertion into the nearest so far stays serial.
#include <math.h>

static void nn_distances(int n, float latitude, float longitude, const float records[n][2], float dist[n])
{
#pragma omp parallel for simd
    for (int i = 0; i < n; i++) {
        float north = records[i][0] - latitude, east = records[i][1] - longitude;
        dist[i] = sqrtf(north * north + east * east);
    }
}

void nn(int n, int k, float latitude, float longitude, const float records[n][2], float dist[n], int nearest[k])
{
    float best[k];

    nn_distances(n, latitude, longitude, records, dist);

    for (int place = 0; place < k; place++) {
        best[place] = INFINITY;
        nearest[place] = -1;
    }
    for (int i = 0; i < n; i++)
        if (dist[i] < best[k - 1]) {
            int place = k - 1;
            for (; place > 0 && dist[i] < best[place - 1]; place--) {
                best[place] = best[place - 1];
                nearest[place] = nearest[place - 1];
            }
            best[place] = dist[i];
            nearest[place] = i;
        }
}
