// args: n=301 steps=11
// One dimension, an uneven reach, and a loop that counts down.
void rod(int n, int steps, double a[n], double b[n])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 2; i < n - 1; i++)
            b[i] = 0.1 * a[i - 2] + 0.3 * a[i - 1] + 0.4 * a[i] + 0.2 * a[i + 1];
        for (int i = n - 4; i >= 0; i--)
            a[i] = 0.5 * (b[i] + b[i + 3]);
    }
}
