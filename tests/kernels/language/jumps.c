// args: n=14 m=9
// break, continue and return, at several depths.
void jumps(int n, int m, const int a[n][m], int first[n], int sum[n], int where[2])
{
    for (int i = 0; i < n; i++) {
        if (a[i][0] < 10)
            continue;
        int j;
        for (j = 0; j < m; j++)
            if (a[i][j] > 80)
                break;
        first[i] = j;
        sum[i] = 0;
        for (j = 0; j < m; j++) {
            if (a[i][j] % 3 == 0) {
                sum[i]++;
                if (a[i][j] % 2)
                    continue;
                sum[i] += 100;
            } else if (a[i][j] < 8) {
                break;
            }
            sum[i] += a[i][j];
        }
    }
rows:
    for (int i = 1; i < n; i++) {
        for (int j = 0; j < m; j++)
            if (a[i][j] > 90 && a[i - 1][j] > 60) {
                where[0] = i;
                where[1] = j;
                return;
            }
        sum[i] = -sum[i];
    }
    where[0] = where[1] = -1;
}
