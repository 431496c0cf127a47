// args: n=103 width=7
// A sparse product with rows of equal length.
void sparse(int n, int width, const int column[n][width], const double value[n][width], const double x[100],
            double y[n])
{
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int k = 0; k < width; k++)
            sum += value[i][k] * x[column[i][k]];
        y[i] = sum;
    }
}
