// args: n=40
// `k` is seen to count only once the inner loop is unrolled, and `row` must still start from 0.
void late_counter(int n, int a[n], int b[n])
{
    static const int moves[2] = {3, -2};
    int k = 5, row = 0;
    while (k < n) {
        a[row++] = k;
        for (int s = 0; s < 2; s++)
            k += moves[s];
    }
}
