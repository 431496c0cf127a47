// args: n=203 steps=5
// Short vector operations, many times over, as in an iterative solver.
double iterated(int n, int steps, double x[n], const double y[n])
{
    double dot = 0;
    for (int t = 0; t < steps; t++) {
        dot = 0;
        for (int i = 0; i < n; i++)
            dot += x[i] * y[i];
        for (int i = 0; i < n; i++)
            x[i] = 0.5 * x[i] + dot / n * y[i];
    }
    return dot;
}
