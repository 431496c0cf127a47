// args: n=70 m=150
// From the far corner, with stores in branches, a border that each row sets itself, and a table of directions.
void subsequence(int n, int m, const int a[n], const int b[m], int length[n + 1][m + 1], char way[n * m])
{
    for (int i = n - 1; i >= 0; i--) {
        length[i][m] = i % 3;
        for (int j = m - 1; j >= 0; j--)
            if (a[i] % 5 == b[j] % 5) {
                length[i][j] = length[i + 1][j + 1] + 1;
                way[i * m + j] = 2;
            } else if (length[i + 1][j] >= length[i][j + 1]) {
                length[i][j] = length[i + 1][j];
            } else if (b[j] > 9) {
                length[i][j] = length[i][j + 1];
                way[i * m + j] = 1;
            }
    }
}
