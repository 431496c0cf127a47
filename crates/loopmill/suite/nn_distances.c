// args: n=1048576 latitude=30 longitude=90
// The distance in the plane from each record's latitude and longitude to the query's.
#include <math.h>

void nn_distances(int n, float latitude, float longitude, const float records[n][2], float dist[n])
{
    for (int i = 0; i < n; i++) {
        float north = records[i][0] - latitude, east = records[i][1] - longitude;
        dist[i] = sqrtf(north * north + east * east);
    }
}
