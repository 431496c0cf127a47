// args: n=409600 d=34 k=5
// Gives each point to its nearest centre, the first on a tie. Returns how many points changed theirs.
#include <math.h>

int kmeans_assign(int n, int d, int k, const float points[n][d], const float centres[k][d], int member[n])
{
    int changed = 0;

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
