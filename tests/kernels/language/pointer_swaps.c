// args: n=15 steps=5
// Three ways to rotate buffers: a helper that swaps, an array of pointers, and a cycle of three.
static void swap(float **a, float **b)
{
    float *kept = *a;
    *a = *b;
    *b = kept;
}

static void smooth(int n, const float *from, float *to)
{
    for (int i = 1; i < n - 1; i++)
        to[i] = 0.25f * (from[i - 1] + from[i + 1]) + 0.5f * from[i];
}

void pointer_swaps(int n, int steps, float a[n], float b[n], float c[n])
{
    for (int t = 0; t < steps; t++) {
        smooth(n, a, b);
        swap(&a, &b);
    }
    float *buffer[2] = {a, c};
    for (int t = 0; t < steps; t++)
        smooth(n, buffer[t % 2], buffer[(t + 1) % 2]);
    float *ring[] = {a, b, c};
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++)
            ring[2][i] = 1.5f * ring[1][i] - 0.75f * ring[0][i];
        float *oldest = ring[0];
        for (int k = 0; k < 2; k++)
            ring[k] = ring[k + 1];
        ring[2] = oldest;
    }
}
