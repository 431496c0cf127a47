// args: n=40 most=9
// Pointers that are swapped only if the loop goes on.
#include <math.h>

int early_exit(int n, int most, float u[n], float v[n])
{
    int t;
    for (t = 0; t < most; t++) {
        float change = 0;
        for (int i = 1; i < n - 1; i++) {
            v[i] = 0.25f * (u[i - 1] + 2 * u[i] + u[i + 1]);
            change = fmaxf(change, fabsf(v[i] - u[i]));
        }
        if (change < 0.06f)
            break;
        float *held = u;
        u = v, v = held;
    }
    u[0] = -1;
    return t;
}
