// args: n=40
// Rows of one element, which a copy must not be split into again and again.
#include <string.h>
void unit_rows(int n, float a[n][1], float b[n][1], float c[n][1][1])
{
    memcpy(b, a, n * sizeof *a);
    for (int i = 0; i < n; i++) c[i][0][0] = b[i][0] + 1;
}
