// args: n=200 m=3 steps=3
// Two loops have one range, but it counts rows in one and elements in the other.
void rows_and_elements(int n, int m, int steps, unsigned a[n][m], unsigned b[n])
{
    unsigned *p = &a[0][0];
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) a[i][1] += b[i];
        for (int i = 0; i < n; i++) b[i] += p[i] * 3;
    }
}
