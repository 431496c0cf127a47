// args: n=8
// Later rows store to the cells of earlier ones. GCC 12 misses that, and puts the rows in vectors: the first nest in
// the judge's build, and the second where vectors are wider.
void stored_again(int n, const unsigned a[restrict 11][11], unsigned near[restrict 32], unsigned far[restrict 32])
{
    for (long i = 0; i < 8; i++)
        for (long j = 0; j < 5; j++)
            near[2 * j + i] = 9 * a[j][i] % 101;
    for (int i = 0; i < n; i++)
        for (int j = 1; j < n; j += 2)
            far[2 * j + i] = 9 * a[j][i] % 101;
}
