// args: n=11 m=7
// Inlined helpers: early returns, loops, array parameters, and results through pointers.
static float dot(int n, const float *x, const float y[n]);

static inline int clamp(int i, int n)
{
    if (i < 0)
        return 0;
    if (i > n - 1)
        return n - 1;
    return i;
}

static int find(int n, const float row[], float limit)
{
    for (int j = 0; j < n; j++)
        if (row[j] > limit)
            return j;
    return -1;
}

void range(int n, const float *restrict row, float *least, float *greatest)
{
    *least = *greatest = row[0];
    while (--n > 0) {
        if (row[n] < *least)
            *least = row[n];
        if (row[n] > *greatest)
            *greatest = row[n];
    }
}

static float at(int n, int m, const float a[n][m], int i, int j) { return a[clamp(i, n)][clamp(j, m)]; }

void helpers(int n, int m, const float a[n][m], float b[n][m], float span[n], int found[n])
{
    for (int i = 0; i < n; i++) {
        float lo, hi;
        range(m, a[i], &lo, &hi);
        span[i] = hi - lo + dot(m, a[i], &a[n - 1 - i][0]);
        found[i] = find(m, a[i], 0.85f);
        for (int j = 0; j < m; j++)
            b[i][j] = at(n, m, a, i - 1, j) + at(n, m, a, i, j + 2);
        range(m, b[i], &b[i][0], &hi);
    }
}

static float dot(int n, const float *x, const float y[n])
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += x[k] * y[k];
    return sum;
}
