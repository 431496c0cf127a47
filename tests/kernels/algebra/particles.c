// args: n=53 steps=3
// Triples of coordinates, so no access has unit stride along the particles.
#include <math.h>

void particles(int n, int steps, double x[n][3], double v[n][3])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                double dx = x[j][0] - x[i][0], dy = x[j][1] - x[i][1], dz = x[j][2] - x[i][2];
                double square = dx * dx + dy * dy + dz * dz + 0.01, pull = 1e-3 / (square * sqrt(square));
                v[i][0] += pull * dx;
                v[i][1] += pull * dy;
                v[i][2] += pull * dz;
            }
        for (int i = 0; i < n; i++)
            for (int d = 0; d < 3; d++)
                x[i][d] += 1e-3 * v[i][d];
    }
}
