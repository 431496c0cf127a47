// args: n=211
// Running sums, before and after each element, and a running least.
long prefixes(int n, const int x[n], const float y[n], int inclusive[n], long exclusive[n], float sums[n], int lows[n])
{
    for (int i = 1; i < n; i++)
        inclusive[i] = inclusive[i - 1] + x[i] - 3;
    long total = 7;
    for (int i = 0; i < n; i++) {
        exclusive[i] = total;
        total += x[i];
    }
    float sum = 0;
    for (int i = 0; i < n; i++)
        sums[i] = sum += y[i];
    int low = 1000;
    for (int i = 0; i < n; i++) {
        low = x[i] - i / 4 < low ? x[i] - i / 4 : low;
        lows[i] = low;
    }
    return total;
}
