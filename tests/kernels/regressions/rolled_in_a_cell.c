// args: n=21 m=70 k=19 steps=3
// plan: --target=opencl --exact --set=depth=2
// A loop that must stay rolled, in a stream's cell. OpenCL has that cell in a macro, where `#pragma` cannot stand.
void rolled_in_a_cell(int n, int m, int k, int steps, int a[n][m], int b[n][m])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 0; j < m; j++) {
                int mixed = a[i - 1][j];
                for (int q = k; q >= 1; q--)
                    mixed = (mixed * 3 + q % 4 + a[i + 1][j]) % 101;
                b[i][j] = mixed;
            }
        for (int i = 1; i < n - 1; i++)
            for (int j = 0; j < m; j++)
                a[i][j] = b[i][j];
    }
}
