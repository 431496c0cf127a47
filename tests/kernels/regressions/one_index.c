// args: n=9 m=7 l=21
// One index for three axes, taken apart from the fastest on.
void one_index(int n, int m, int l, const float *a, float *b)
{
    for (int p = 0; p < n * m * l; p++) {
        int k = p % l, j = p / l % m, i = p / (l * m), in_plane = p % (l * m);
        b[p] = (i > 0 ? a[p - l * m] : in_plane) + (j < m - 1 ? a[p + l] : 0) + (k ? a[p - 1] : 0);
    }
}
