// args: n=7 m=6
// Pointers that walk, are compared and subtracted, may be null, or point at either of two variables.
#include <stddef.h>

static void scale(float *begin, const float *end, const float *factor)
{
    while (begin < end)
        *begin++ *= factor ? *factor : 2;
}

void pointer_walks(int n, int m, float a[n][m], int v[n * m], long places[n], int parity[2])
{
    const float *previous = NULL;
    for (int i = 0; i < n; i++) {
        scale(&a[i][1], &a[i][m], previous);
        previous = a[i];
        const int *largest = v + i * m;
        for (const int *p = largest + 1, *end = largest + m; p != end; ++p)
            if (*p > *largest)
                largest = p;
        places[i] = largest - v + (&a[n - 1] - &a[i]);
    }
    scale(&a[0][0], &a[0][0] + n * m, NULL);
    int even = 0, odd = 0;
    for (int *low = v, *high = &v[n * m - 1]; low < high; low++, high -= 1) {
        int *count = *low % 2 ? &odd : &even;
        ++*count;
        *low += high[0] - high[-1];
    }
    parity[0] = even;
    parity[1] = odd;
}
