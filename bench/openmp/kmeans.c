// The suite's kmeans.
#include <math.h>

static int kmeans_assign(int n, int d, int k, const float points[n][d], const float centres[k][d], int member[n])
{
    int changed = 0;

#pragma omp parallel for reduction(+ : changed)
    for (int i = 0; i < n; i++) {
        int nearest = 0;
        float least = INFINITY;
        for (int c = 0; c < k; c++) {
            float distance = 0;
            for (int f = 0; f < d; f++)
                distance += (points[i][f] - centres[c][f]) * (points[i][f] - centres[c][f]);
            if (distance < least) {
                least = distance;
                nearest = c;
            }
        }
        if (member[i] != nearest)
            changed++;
        member[i] = nearest;
    }
    return changed;
}

int kmeans(int n, int d, int k, int limit, const float points[n][d],
           float centres[k][d], int member[n], int changed[limit])
{
    float sum[k][d];
    int size[k], passes = 0;

    for (int c = 0; c < k; c++)
        for (int f = 0; f < d; f++)
            centres[c][f] = points[c % n][f];
    for (int i = 0; i < n; i++)
        member[i] = -1;

    while (passes < limit) {
        int moved = kmeans_assign(n, d, k, points, centres, member);

        for (int c = 0; c < k; c++) {
            size[c] = 0;
            for (int f = 0; f < d; f++)
                sum[c][f] = 0;
        }
#pragma omp parallel for reduction(+ : size[:k], sum[:k][:d])
        for (int i = 0; i < n; i++) {
            size[member[i]]++;
            for (int f = 0; f < d; f++)
                sum[member[i]][f] += points[i][f];
        }
        for (int c = 0; c < k; c++)
            if (size[c] > 0)
                for (int f = 0; f < d; f++)
                    centres[c][f] = sum[c][f] / size[c];

        changed[passes++] = moved;
        if (moved == 0)
            break;
    }
    return passes;
}
