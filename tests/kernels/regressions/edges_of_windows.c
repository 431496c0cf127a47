// args: n=90 r=2
// Inside the row, a wrapped or clamped subscript is a plain one that holds the index of the window's own loop.
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
void edges_of_windows(int n, int r, const float a[n], float wrapped[n], float clamped[n], float x[2 * n], float y[n])
{
    for (int j = 0; j < n; j++) {
        float sum = 0;
        for (int d = 0; d <= r; d++)
            sum += a[(j + d) % n];
        wrapped[j] = sum;
    }
    for (int j = 0; j < n; j++) {
        float sum = 0;
        for (int d = -r; d <= r; d++)
            sum += a[MIN(MAX(j + d, 0), n - 1)];
        clamped[j] = sum;
    }
    for (int k = 1; k < n; k++) {
        int c = n;
        do
            x[(c + k) % (2 * n)] = c & 15;
        while (++c < 0);
        y[k] = c + k;
    }
}
