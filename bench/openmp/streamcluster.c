// The suite's streamcluster. Its distances are shared; the sums by centre follow in a serial loop.
#include <stdlib.h>

static float squared_distance(int d, const float a[d], const float b[d])
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int f = 0; f < d; f++)
        sum += (a[f] - b[f]) * (a[f] - b[f]);
    return sum;
}

static double streamcluster_gain(int n, int d, int candidate, double z,
                                 const float points[n][d], const float weight[n], const int assign[n], const float cost[n],
                          float trial[n], unsigned char switches[n], double saving[n])
{
    double change = z;

    for (int c = 0; c < n; c++)
        saving[c] = 0;
    for (int i = 0; i < n; i++)
        saving[assign[i]] = z;

#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        trial[i] = weight[i] * squared_distance(d, points[i], points[candidate]);
        switches[i] = trial[i] < cost[i];
    }
    for (int i = 0; i < n; i++) {
        if (switches[i])
            change += trial[i] - cost[i];
        else
            saving[assign[i]] += cost[i] - trial[i];
    }

#pragma omp simd reduction(+ : change)
    for (int c = 0; c < n; c++)
        if (saving[c] > 0)
            change -= saving[c];
    return change;
}

void streamcluster(int n, int d, int tries, double z, const float points[n][d], const float weight[n],
                   const int candidates[tries], int assign[n], float cost[n], double change[tries])
{
    float *trial = malloc(n * sizeof *trial);
    unsigned char *switches = malloc(n * sizeof *switches);
    double *saving = malloc(n * sizeof *saving);

#pragma omp parallel for
    for (int i = 0; i < n; i++)
        cost[i] = weight[i] * squared_distance(d, points[i], points[assign[i]]);

    for (int t = 0; t < tries; t++) {
        change[t] = streamcluster_gain(n, d, candidates[t], z, points, weight, assign, cost, trial, switches, saving);
        if (change[t] < 0)
#pragma omp parallel for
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
