// args: n=700
// Each loop looks at what it gathers, mixes operations, or overlaps two updates.
void near_misses(int n, const int key[n], const int other[n], int count[100], int rank[n], unsigned mixed[100],
                 int twice[100], unsigned scaled[100], int chained[100])
{
    for (int i = 0; i < n; i++)
        rank[i] = count[key[i]]++;
    for (int i = 0; i < n; i++) {
        mixed[key[i]] += i;
        mixed[other[i]] *= 3;
    }
    for (int i = 0; i < n; i++) {
        int a = twice[key[i]], b = twice[other[i]];
        twice[key[i]] = a + 1;
        twice[other[i]] = b + 1;
    }
    for (int i = 0; i < n; i++)
        scaled[key[i]] = 2 * scaled[key[i]] + 1;
    for (int i = 0; i < n; i++)
        chained[key[i]] = chained[other[i]] + 1;
}
