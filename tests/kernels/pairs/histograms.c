// args: n=2503
// Counts and extremes by key; and near misses, which look at what they gather.
int histograms(int n, const int key[n], const int value[n], int count[100], int highest[100], int rank[n], int odd[100])
{
    int large = 0;
    for (int i = 0; i < n; i++) {
        count[key[i]]++;
        highest[key[i]] = value[i] + i > highest[key[i]] ? value[i] + i : highest[key[i]];
        large += value[i] > 50;
    }
    for (int i = 0; i < n; i++)
        rank[i] = count[key[i]]++;
    for (int i = 0; i < n; i++)
        odd[key[i]] = value[i] - odd[key[i]];
    return large;
}
