// args: n=45 steps=6
void sandpile(int n, int steps, int a[n][n], int b[n][n])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                b[i][j] = a[i][j] % 4 + a[i - 1][j] / 4 + a[i + 1][j] / 4 + a[i][j - 1] / 4 + a[i][j + 1] / 4;
        int (*held)[n] = a;
        a = b;
        b = held;
    }
}
