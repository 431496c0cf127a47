// args: n=12
// Zeros, subnormals, the largest floats, infinities and NaNs, where a machine divides by way of a reciprocal.
#include <float.h>
#include <math.h>

void special_quotients(int n, const int shift[1], int quotients[n][n], int thirds[n], int roots[n])
{
    static const float special[] = {0, -0.0f, 0x1p-149f, 0x3p-140f, FLT_MIN, 49, -7, 0x3p125f, 0x1p127f, INFINITY, -INFINITY, NAN};
    // A number's sign, and its exponent or its kind.
#define KIND(x) ((x) != (x) ? 999 : (int)copysignf(fabsf(x) == 0 ? 1 : fabsf(x) > FLT_MAX ? 500 : 200 + logbf(x), x))
    for (int i = 0; i < n; i++) {
        float a = special[(i + shift[0]) % 12], third = a / 3, root = sqrtf(a);
        thirds[i] = KIND(third);
        roots[i] = KIND(root);
        for (int j = 0; j < n; j++) {
            float quotient = a / special[(j + shift[0]) % 12];
            quotients[i][j] = KIND(quotient);
        }
    }
}
