// args: n=41
// Factorisations that finish one element after another: Doolittle's LU, in place and apart, and Cholesky's.
#include <math.h>

void inner_products(int n, float a[n][n], float b[n][n], float l[n][n], float u[n][n], float root[n][n])
{
    for (int i = 0; i < n; i++) {
        a[i][i] += n;
        b[i][i] += n;
    }
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            float w = a[i][j];
            for (int k = 0; k < j; k++)
                w -= a[i][k] * a[k][j];
            a[i][j] = w / a[j][j];
        }
        for (int j = i; j < n; j++)
            for (int k = 0; k < i; k++)
                a[i][j] -= a[i][k] * a[k][j];
    }
    for (int i = 0; i < n; i++) {
        for (int j = i; j < n; j++) {
            float sum = 0;
            for (int k = 0; k < i; k++)
                sum += l[i][k] * u[k][j];
            u[i][j] = b[i][j] - sum;
        }
        for (int j = i; j < n; j++)
            if (i == j) {
                l[i][i] = 1;
            } else {
                float sum = 0;
                for (int k = 0; k < i; k++)
                    sum += l[j][k] * u[k][i];
                l[j][i] = (b[j][i] - sum) / u[i][i];
            }
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            float sum = 0;
            for (int k = 0; k < j; k++)
                sum += root[i][k] * root[j][k];
            root[i][j] = i == j ? sqrtf(b[i][i] - sum) : (b[i][j] - sum) / root[j][j];
        }
}
