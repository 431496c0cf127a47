// args: n=41
// GNU C: `?:` without a middle, ranges of cases, and counts of bits.
void gnu(int n, const int a[n], int kinds[n], int bits[n][6])
{
    int k = 0;
    for (int i = 0; i < n; i++) {
        kinds[i] = (k++ + a[i]) % 3 ?: 7;
        switch (a[i] - 50) {
        case -50 ... -31:
        case 0:
            kinds[i] += 10;
        case 10 ... 19:
            kinds[i] += 100 * k;
            break;
        default:
            kinds[i] = -kinds[i];
        }
        unsigned word = (2654435761u * a[i] | 1u << 31 >> i % 7) >> i % 5 << i % 5;
        unsigned long long wide = (unsigned long long)word << i % 33;
        bits[i][0] = __builtin_popcount(-a[i]);
        bits[i][1] = __builtin_clz(word);
        bits[i][2] = __builtin_ctz(word);
        bits[i][3] = __builtin_popcountll(-a[i]);
        bits[i][4] = __builtin_clzl(wide);
        bits[i][5] = __builtin_ctzll(wide);
    }
}
