// args: n=65536 d=256 candidate=0 z=60
// Returns how the total cost would change if a centre, at a price of z, opened at the candidate point.
// trial receives each point's cost there, and saving what closing each centre would then save.
static float squared_distance(int d, const float a[d], const float b[d])
{
    float sum = 0;
    for (int f = 0; f < d; f++)
        sum += (a[f] - b[f]) * (a[f] - b[f]);
    return sum;
}

double streamcluster_gain(int n, int d, int candidate, double z,
                          const float points[n][d], const float weight[n], const int assign[n], const float cost[n],
                          float trial[n], unsigned char switches[n], double saving[n])
{
    double change = z;

    for (int c = 0; c < n; c++)
        saving[c] = 0;
    for (int i = 0; i < n; i++)
        saving[assign[i]] = z;

    for (int i = 0; i < n; i++) {
        trial[i] = weight[i] * squared_distance(d, points[i], points[candidate]);
        switches[i] = trial[i] < cost[i];
        if (switches[i])
            change += trial[i] - cost[i];
        else
            saving[assign[i]] += cost[i] - trial[i];
    }

    for (int c = 0; c < n; c++)
        if (saving[c] > 0)
            change -= saving[c];
    return change;
}
