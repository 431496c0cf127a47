// args: n=300 m=200
// Each quotient is exactly 1. An ulp less or more would make a 0 or a NaN.
#include <math.h>

void unit_cosines(int n, int m, const int x[n], const int y[m], float whole[n], float angles[n])
{
    for (int i = 0; i < n; i++) {
        float s = 0, t = 0;
        for (int j = 0; j < m; j++) {
            float d = 1 + (x[i] & 63) + (y[j] & 63), c = d / sqrtf(d * d);
            s += floorf(c);
            t += acosf(c);
        }
        whole[i] = s, angles[i] = t;
    }
}
