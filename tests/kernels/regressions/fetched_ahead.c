// args: n=700 m=300007
// Long loops whose loads begin early: a gather, an array that the loop before has stored to, and one that is
// overwritten just behind its loads.
void fetched_ahead(int n, int m, const float x[m], const int at[n], float y[n + 1], float z[3][n], int run[n])
{
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < n; i++)
            y[i] = y[i + 1] + x[(at[i] * 2999 + i / 8) % m];
        for (int i = 0; i < n; i++)
            z[round][i] = y[n - 1 - i] + x[i * 400];
    }
    for (int i = 1; i < n; i++)
        run[i] = run[i - 1] + at[i] - run[i];
}
