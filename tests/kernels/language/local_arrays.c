// args: n=8 m=10
// Local arrays: of fixed and variable size, with initialisers, inside loops and helpers, and static.
static float median(float a, float b, float c)
{
    float v[] = {a, b, c};
    for (int pass = 0; pass < 2; pass++)
        for (int k = 0; k < 2 - pass; k++)
            if (v[k] > v[k + 1]) {
                float larger = v[k];
                v[k] = v[k + 1];
                v[k + 1] = larger;
            }
    return v[1];
}

void local_arrays(int n, int m, const int key[n][m], float a[n][m], int modes[n])
{
    static float carry[4];
    float copy[n][m + 2];
    for (int i = 0; i < n; i++) {
        int counts[25] = {0}, corner[2][3] = {{i}, {[2] = m}};
        copy[i][0] = copy[i][m + 1] = 0;
        for (int j = 0; j < m; j++) {
            counts[key[i][j] / 4]++;
            copy[i][j + 1] = a[i][j];
        }
        modes[i] = counts[key[i][0] / 4] + corner[i % 2][key[i][1] % 3] + sizeof copy / sizeof copy[0];
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            carry[j % 4] += median(copy[i][j], copy[i][j + 1], copy[i][j + 2]);
            a[i][j] = median(carry[j % 4], 0.5f, 1.5f);
        }
}
