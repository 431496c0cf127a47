// args: n=16384 d=64 tries=64 z=60
// Local search for facility location: a centre opens at each candidate in turn where that lowers the total cost.
// assign holds each point's centre, which is itself a point. change receives each candidate's effect.
#include <stdlib.h>

#include "streamcluster_gain.c"

void streamcluster(int n, int d, int tries, double z, const float points[n][d], const float weight[n],
                   const int candidates[tries], int assign[n], float cost[n], double change[tries])
{
    float *trial = malloc(n * sizeof *trial);
    unsigned char *switches = malloc(n * sizeof *switches);
    double *saving = malloc(n * sizeof *saving);

    for (int i = 0; i < n; i++)
        cost[i] = weight[i] * squared_distance(d, points[i], points[assign[i]]);

    for (int t = 0; t < tries; t++) {
        change[t] = streamcluster_gain(n, d, candidates[t], z, points, weight, assign, cost, trial, switches, saving);
        if (change[t] < 0)
            for (int i = 0; i < n; i++)
                if (switches[i] || saving[assign[i]] > 0) {
                    assign[i] = candidates[t];
                    cost[i] = trial[i];
                }
    }

    free(trial);
    free(switches);
    free(saving);
}
