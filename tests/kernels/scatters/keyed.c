// args: n=1500 m=7
// Counts, extremes, bits and sums by key, into small arrays and a large one.
void keyed(int n, int m, const int key[n], const float x[n][m], long count[100], int least[100], unsigned bits[3],
           float greatest[100], double sum[n], float rows[100][m], int total[1])
{
    int odd = 0;
    for (int i = 0; i < n; i++) {
        count[key[i]] -= 3;
        least[key[i]] = i % 61 < least[key[i]] ? i % 61 : least[key[i]];
        if (x[i][0] > 0.5f)
            bits[key[i] % 3] ^= 1u << i % 32;
        odd += key[i] % 2;
    }
    total[0] = odd;
    for (int i = 0; i < n; i++)
        greatest[key[i]] = x[i][0] > greatest[key[i]] ? x[i][0] : greatest[key[i]];
    for (int i = 0; i < n; i++) {
        float square = 0;
        for (int f = 0; f < m; f++)
            square += x[i][f] * x[i][f];
        if (square > 1)
            sum[(key[i] * 17 + i / 9) % n] += square;
    }
    for (int i = 0; i < n; i++) {
        count[key[i]]++;
        for (int f = 0; f < m; f++)
            rows[key[i]][f] += x[i][f];
    }
}
