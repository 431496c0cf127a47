// args: n=3001
// Running sums and a running maximum, in place and in a variable; and a recurrence that is neither.
void running(int n, int a[n], const int b[n], long before[n + 1], int peak[n], unsigned mixed[n])
{
    for (int i = 1; i < n; i++)
        a[i] += a[i - 1];
    long sum = 5;
    for (int i = 0; i < n; i++) {
        before[i] = sum;
        sum -= b[i] * i;
    }
    before[n] = sum;
    int most = -1;
    for (int i = 0; i < n; i++) {
        most = b[i] + i / 8 > most ? b[i] + i / 8 : most;
        peak[i] = most;
    }
    for (int i = 1; i < n; i++)
        mixed[i] += 3 * mixed[i - 1];
}
