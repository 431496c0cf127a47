// args: n=107 inner=13 m=5
// Each point's nearest centre, then sums by that key, then a search that scatters after a long sum.
void clusters(int n, int inner, int m, const float point[n][inner], const float centre[m][inner], int nearest[n],
              int size[m], float sum[m][inner], int farthest[m], float spread[m])
{
    for (int i = 0; i < n; i++) {
        float least = 1e30f;
        int best = 0;
        for (int c = 0; c < m; c++) {
            float distance = 0;
            for (int f = 0; f < inner; f++)
                distance += (point[i][f] - centre[c][f]) * (point[i][f] - centre[c][f]);
            if (distance < least)
                least = distance, best = c;
        }
        nearest[i] = best;
    }
    for (int i = 0; i < n; i++) {
        size[nearest[i]]++;
        for (int f = 0; f < inner; f++)
            sum[nearest[i]][f] += point[i][f];
    }
    for (int i = 0; i < n; i++) {
        float length = 0;
        for (int f = 0; f < inner; f++)
            length += point[i][f] * point[i][f];
        if (length > spread[nearest[i]]) {
            spread[nearest[i]] = length;
            farthest[nearest[i]] = i;
        }
    }
}
