// args: n=40 m=37 steps=5
// A grid swept by one loop, so that its neighbours lie a whole row away.
void one_long_row(int n, int m, int steps, float a[n * m], float b[n * m])
{
    for (int t = 0; t < steps; t++) {
        for (int k = m; k < (n - 1) * m; k++)
            b[k] = 0.25f * (a[k - m] + a[k + m] + a[k - 1] + a[k + 1]);
        float *held = a;
        a = b, b = held;
    }
}
