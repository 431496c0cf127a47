// args: n=47 m=83
// Three nests and no time loop; the second runs down the columns, and the third transposes.
void blur(int n, int m, const float image[n][m], float rows[n][m], float both[n][m], float turned[m][n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m - 2; j++)
            rows[i][j + 1] = (image[i][j] + image[i][j + 1] + image[i][j + 2]) / 3;
    for (int j = 1; j < m - 1; j++)
        for (int i = 1; i < n - 1; i++)
            both[i][j] = (rows[i - 1][j] + rows[i][j] + rows[i + 1][j]) / 3;
    for (int cell = 0; cell < n * m; cell++)
        turned[cell % m][cell / m] = both[cell / m][cell % m];
}
