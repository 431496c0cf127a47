// args: n=37 none=0
// Loops that test after they step, or after their body.
#include <stddef.h>

void tests_at_the_end(int n, int none, float a[n], float b[n][n], long last[3])
{
    int i = none, left = none;
    do a[i] += 1; while (++i < none);
    while (left--) a[left] = 0;
    size_t k = n;
    while (k-- > 0)
        for (size_t j = k; j-- > 0;)
            b[k][j] += a[j];
    last[0] = i, last[1] = left, last[2] = k % 1000;
}
