// args: n=300 steps=3
// In each step a serial loop both stores and gives a result, which a parallel loop then needs.
void told_to_all_blocks(int n, int steps, unsigned a[n], unsigned b[n])
{
    for (int t = 0; t < steps; t++) {
        unsigned state = t;
        for (int i = 0; i < n; i++)
            a[i] = state = 3 * state + b[i];
        for (int i = 0; i < n; i++)
            b[i] += a[n - 1 - i] ^ state;
    }
}
