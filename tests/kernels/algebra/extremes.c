// args: n=37 m=53
#define MAX(a, b) ((a) > (b) ? (a) : (b))

int extremes(int n, int m, const float a[n][m], const int b[n][m], float largest[n])
{
    int top = 0;
    for (int i = 0; i < n; i++) {
        float most = a[i][0];
        for (int j = 0; j < m; j++) {
            most = MAX(most, a[i][j]);
            top = MAX(top, b[i][j]);
        }
        largest[i] = most;
    }
    return top;
}
