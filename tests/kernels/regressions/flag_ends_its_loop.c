// args: n=30 m=60
// The flag that tells the row of a find also ends the inner loop.
int flag_ends_its_loop(int n, int m, const float a[n][m])
{
    int row = -1;
    for (int i = 0; i < n; i++) {
        _Bool found = 0;
        for (int j = 0; j < m && !found; j++)
            if (a[i][j] > 0.99f) found = 1;
        if (found) row = i;
    }
    return row;
}
