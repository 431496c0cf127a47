// args: n=41 steps=6
// The new value up and to the right forbids strips.
void seidel9(int n, int steps, float u[n][n])
{
    for (int t = 0; t < steps; t++)
        for (int i = 1; i <= n - 2; i++)
            for (int j = 1; j <= n - 2; j++) {
                float sum = 0;
                for (int p = -1; p <= 1; p++)
                    for (int q = -1; q <= 1; q++)
                        sum += u[i + p][j + q];
                u[i][j] = sum / 9;
            }
}
