// args: n=65536 d=34 k=5 limit=501
// Lloyd's algorithm, from the first k points, until no point changes its cluster.
// changed receives each pass's number of changes. Returns the number of passes.
#include "kmeans_assign.c"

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
