// args: n=33 steps=40 tolerance=0.02
// The data end the time loop, so its sweeps cannot be chained.
#include <math.h>

int converge(int n, int steps, float tolerance, float *a, float *b)
{
    float change = 1;
    int done = 0;
    while (change > tolerance && done < steps) {
        change = 0;
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                b[i * n + j] = 0.25f * (a[i * n + j - 1] + a[i * n + j + 1] + a[(i - 1) * n + j] + a[(i + 1) * n + j]);
                change = fmaxf(change, fabsf(b[i * n + j] - a[i * n + j]));
            }
        float *held = a;
        a = b;
        b = held;
        done++;
    }
    return done;
}
