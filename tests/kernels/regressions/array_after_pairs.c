// args: n=300 m=600
// After its sum over all pairs, each cell needs an array of its own.
void array_after_pairs(int n, int m, const int x[n], const int y[m], int out[n])
{
    for (int i = 0; i < n; i++) {
        unsigned s = 0;
        for (int j = 0; j < m; j++)
            s += x[i] ^ y[j];
        unsigned digits[40];
        for (int k = 0; k < 40; k++)
            digits[k] = s = s * 3 + 1;
        out[i] = digits[x[i] & 31];
    }
}
