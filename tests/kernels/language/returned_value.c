// args: n=16 limit=200 tolerance=0.01
// Iterates until it converges, and returns from inside the loop.
#include <math.h>

double returned_value(int n, int limit, double tolerance, double u[static n])
{
    if (n < 3)
        return -1;
    for (int sweep = 0; sweep < limit; sweep++) {
        double change = 0;
        for (int i = 1; i < n - 1; i++) {
            double mean = (u[i - 1] + u[i + 1]) / 2;
            change = fmax(change, fabs(mean - u[i]));
            u[i] = mean;
        }
        if (change < tolerance)
            return sweep + change;
    }
    return limit;
}
