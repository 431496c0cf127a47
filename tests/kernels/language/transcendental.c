// args: n=21
// Functions whose last bits depend on the library. <tgmath.h> picks each by its operands' types.
#include <tgmath.h>

void transcendental(int n, const float x[n], const double y[n], float f[n][3], double d[n][3])
{
    for (int i = 0; i < n; i++) {
        f[i][0] = exp(x[i]);
        f[i][1] = atan2(x[i], 2.0f);
        f[i][2] = tanhf(y[i]);
        d[i][0] = log(i + 2);
        d[i][1] = pow(x[i] + 1, y[i]);
        d[i][2] = cos(y[i]);
    }
}
