// args: n=6 m=9 k=5
// Bare pointers, flat subscripts, and pointers to rows.
#include <stddef.h>

#define AT(a, i, j, pitch) a[(i) * (pitch) + (j)]

void flat_arrays(int n, int m, size_t k, const float *restrict a, const float b[][m], float *c, double (*sums)[2])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float sum = 0;
            for (int p = 0; p < (int)k; p++)
                sum += AT(a, i, p, (int)k) * b[p][j];
            *(c + i * m + j) = sum;
        }
    float (*rows)[m] = (float (*)[m])c;
    for (int i = 0; i < n; i++) {
        const float *row = rows[i];
        sums[i][0] = row[0] + (*(rows + i))[m - 1];
        sums[i][1] += rows[n - 1 - i][1];
    }
}
