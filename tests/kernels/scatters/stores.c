// args: n=1500 m=9
// Marks, stores of which the last wins, and a histogram that each row has to itself.
void stores(int n, int m, const int key[n], const float x[n], char seen[100], float last[10][10], short *squares,
            int spread[m])
{
    for (int i = 0; i < n; i++)
        seen[key[i]] = 1;
    for (int i = 0; i < n; i++)
        if (x[i] > 0.3f)
            last[key[i] / 10][key[i] % 10] = x[i] + i;
    for (int i = 0; i < n; i++)
        squares[i * i % 37] = i;
    for (int row = 0; row < m; row++) {
        int bins[13] = {0}, most = 0;
        for (int i = 0; i < n; i++)
            bins[(key[i] + i * row) % 13]++;
        for (int bin = 0; bin < 13; bin++)
            most = bins[bin] > most ? bins[bin] : most;
        spread[row] = most;
    }
}
