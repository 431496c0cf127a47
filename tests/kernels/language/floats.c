// args: n=17 gain=1.5 bias=0.1
// Mixed precision, special values, and the functions of <math.h> whose results IEEE 754 fixes.
#include <float.h>
#include <math.h>

void floats(int n, float gain, double bias, const float x[n], const double y[n], float f[n][8], double d[n][6],
            int kind[n])
{
    for (int i = 0; i < n; i++) {
        float v = x[i] - 0.5f;
        f[i][0] = v * 0.1 + gain;
        f[i][1] *= bias;
        f[i][2] = sqrtf(x[i]) + sqrt(x[i]) + fabsf(v) + 1 / 2 + 0x1.8p-3f;
        f[i][3] = floorf(8 * v) + ceilf(8 * v) + truncf(8 * v) + roundf(8 * v) + nearbyintf(8 * v);
        f[i][4] = fminf(v, FLT_EPSILON) + fmaxf(v, -FLT_MAX) + copysignf(2, v);
        f[i][5] = -(0.0f * v);
        f[i][6] = fmodf(8 * x[i], 1.5f) + ldexpf(v, i % 5) + fmaf(v, gain, 3);
        f[i][7] = 16777217 * i / gain;
        d[i][0] = M_PI * y[i] + (float)M_SQRT2 + DBL_EPSILON;
        d[i][1] = (float)y[i] + 1e-3f;
        d[i][2] = pow(y[i], 2) + fdim(y[i], 0.5);
        d[i][3] = lround(10 * v) + lrintf(10 * v);
        d[i][4] = y[i] < DBL_MAX ? i : bias;
        d[i][5]++;
        float odd = i % 4 == 0 ? NAN : i % 4 == 1 ? INFINITY : i % 4 == 2 ? -HUGE_VALF : v;
        kind[i] = !!isnan(odd) + 2 * !!isinf(odd) + 4 * !!isfinite(odd) + 8 * !!signbit(v) + 16 * !(odd < 1) + 32 * !odd;
    }
}
