// args: n=203 gap=10 huge=1000000000
// None of these overflows as written, though each would if its steps were simply added up.
#include <limits.h>

void near_the_limits(int n, int gap, int huge, const int x[n], int a[n], int b[n], int c[n], int d[n])
{
    for (int i = 1; i < n; i++) {
        int own = x[i] < 20 ? INT_MIN : x[i];
        a[i] = own > a[i - 1] - gap ? own : a[i - 1] - gap;
    }
    for (int i = 1; i < n; i++)
        b[i] = x[i] > b[i - 1] - huge ? x[i] : b[i - 1] - huge;
    for (int i = 1; i < n; i++) {
        int own = x[i] < 10 ? INT_MAX : x[i];
        c[i] = 1 + (own < c[i - 1] ? own : c[i - 1]);
    }
    d[0] = INT_MAX - 5;
    for (int i = 1; i < n; i++)
        d[i] = x[i] > d[i - 1] - huge / 400 ? x[i] : d[i - 1] - huge / 400;
}
