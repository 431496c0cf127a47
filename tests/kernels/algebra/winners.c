// args: n=37 m=53
// The first and the last of equal extremes, among values with NaNs, infinities and both zeros.
void winners(int n, int m, const int a[n][m], float found[6], int at[8])
{
    float least = 1e30f, most = -1.0f, zero = 1.0f, none = 7.0f;
    int first = -1, last = -1, row = -1, column = -1, nobody = -1, top = -1, top_at = -1;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float x = (float)(a[i][j] % 5) / (a[i][j] % 3);
            if (x < least) {
                least = x;
                row = i;
                column = j;
            }
        }
    for (int j = 0; j < m; j++) {
        float x = (float)(a[0][j] % 4) / (a[0][j] % 3);
        if (x >= most) {
            most = x;
            last = j;
        }
    }
    for (int j = 0; j < m; j++) {
        float x = a[n - 1][j] % 2 ? 0.0f : -0.0f;
        if (x <= zero) {
            zero = x;
            first = j;
        }
    }
    for (int j = 0; j < m; j++) {
        float x = (a[0][j] - a[0][j]) / (0.0f * a[0][j]);
        if (x <= none) {
            none = x;
            nobody = j;
        }
    }
    for (int i = 0; i < n; i++)
        if (a[i][0] % 7 > top) {
            top = a[i][0] % 7;
            top_at = i;
        }
    found[0] = least, found[1] = most, found[2] = zero, found[3] = none;
    at[0] = row, at[1] = column, at[2] = last, at[3] = first, at[4] = nobody, at[5] = top, at[6] = top_at;
}
