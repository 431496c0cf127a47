// args: n=67 steps=5
void heat2d(int n, int steps, float a[n][n], float b[n][n])
{
    float (*from)[n] = a, (*to)[n] = b;
    for (int t = 0; t < 2 * steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                to[i][j] = 0.2f * (from[i][j] + from[i][j - 1] + from[i][j + 1] + from[i - 1][j] + from[i + 1][j]);
        float (*held)[n] = from;
        from = to;
        to = held;
    }
}
