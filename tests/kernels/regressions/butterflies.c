// args: n=256
// Blocks that double in size from pass to pass.
void butterflies(int n, double x[n])
{
    for (int size = 2; size <= n; size *= 2)
        for (int block = 0; block < n; block += size)
            for (int k = block; k < block + size / 2; k++) {
                double sum = x[k] + x[k + size / 2];
                x[k + size / 2] = x[k] - x[k + size / 2];
                x[k] = sum;
            }
}
