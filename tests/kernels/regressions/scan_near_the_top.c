// args: n=76 huge=620778439
// plan: --exact --set=vector=128
// A scan tells by a lane's sign that it would wrap. Vectors narrower than the machine's must read that bit too.
#include <limits.h>
void scan_near_the_top(int n, int huge, const int x[n], int d[n])
{
    d[0] = INT_MAX - 5;
    for (int i = 1; i < n; i++)
        d[i] = x[i] > d[i - 1] - huge / 400 ? x[i] : d[i - 1] - huge / 400;
}
