// args: n=300 m=6
// Two sums by key, whose loads both come before their stores.
void interleaved_sums_by_key(int n, int m, const int key[n], const float x[n][m], float re[8], float im[8])
{
    for (int i = 0; i < n; i++) {
        float s = 0;
        for (int j = 0; j < m; j++) s += x[i][j];
        int k = key[i] & 7;
        float a = re[k], b = im[k];
        re[k] = a + s;
        im[k] = b + s * s;
    }
}
