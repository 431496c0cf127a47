// args: n=40 stop=-1
// A counter that starts past the value it must not equal runs on until the other test stops it.
void not_equal(int n, int stop, float a[n], float b[n][n])
{
    for (int i = 0; i < n && i != stop; i++)
        a[i] += 1;
    for (int i = 0; i < n; i++)
        for (int j = 5; j != i && j < n; j++)
            b[i][j] += a[j];
}
