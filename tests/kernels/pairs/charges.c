// args: n=75 m=37 screen=0
// Every point against every charge. The first two points lie on a charge and very near one, and the third far away.
#include <math.h>

double charges(int n, int m, float screen, float x[n + 3], float source[m][2], float phi[n + 3], int touching[n + 3])
{
    double energy = 0;
    source[0][0] = 0;
    x[0] = 0, x[1] = 1e-20f, x[2] = 1e30f;
    for (int i = 0; i < n + 3; i++) {
        float sum = 0;
        int count = 0;
        for (int j = 0; j < m; j++) {
            float square = (x[i] - source[j][0]) * (x[i] - source[j][0]);
            sum += screen > 0 ? source[j][1] * expf(-screen * square) : source[j][1] / sqrtf(square);
            count += square < 0.01f;
        }
        phi[i] = sum;
        touching[i] = count;
        energy += count;
    }
    return energy;
}
