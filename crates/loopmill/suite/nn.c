// args: n=1048576 k=5 latitude=30 longitude=90
// The k records nearest to the query, the nearest first; -1 where there are too few.
#include "nn_distances.c"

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
