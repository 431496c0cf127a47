// args: n=29
// Products that leave out one step of each element. The steps before it and after it must keep their order.
void skipped_step(int n, const float a[n][n], const float b[n][n], float c[n][n], float d[n][n])
{
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                if (k != i)
                    c[i][j] += a[i][k] * b[k][j];

    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                if (j != k)
                    d[i][j] += a[i][k] * b[k][j];
}
