// Calls heat three times, and prints the grid after the second. With an argument it is killed before its end.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { N = 20 };
void heat(int n, int steps, float rate, float *a, float *b);

int main(int count, char **arguments)
{
    static float a[N * N], b[N * N];
    for (int at = 1; at < N * N - 1; at++)
        a[at] = b[at] = at % 7;
    for (int call = 1; call <= 3; call++) {
        heat(N, 2 * call, 1.0f / 3, a, b);
        for (int at = 0; call == 2 && at < N * N; at++)
            printf("%.17g\n", a[at]);
    }
    fflush(stdout);
    usleep(20000);
    return count > 1 ? raise(SIGKILL) : 0;
}
