// args: n=30 steps=7
// A source that follows a time which is added up.
double added_time(int n, int steps, double a[n][n], double b[n][n])
{
    double time = 0;
    for (int t = 0; t < steps; t++) {
        time += 0.1;
        a[n / 2][n / 2] += time * time;
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                b[i][j] = 0.5 * (a[i - 1][j] + a[i][j + 1]) - time;
        double (*held)[n] = a;
        a = b, b = held;
    }
    return time;
}
