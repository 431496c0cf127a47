// args: n=300
// Variables that any trip may set to one value.
int flags(int n, const int next[n], int level[n], int fresh[n], const float a[n][n], float *alarm)
{
    int rounds = 0, changed;
    do {
        changed = 0;
        for (int i = 0; i < n; i++) {
            fresh[i] = level[i];
            if (level[i] > 97)
                changed = 1, fresh[i] = 97;
            else if (level[next[i] % n] + 1 < level[i])
                changed = 1, fresh[i] = level[next[i] % n] + 1;
        }
        for (int i = 0; i < n; i++)
            level[i] = fresh[i];
        rounds++;
    } while (changed);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (a[i][j] > 0.9999f)
                *alarm = -0.0f;
    int seen = 3, before = 0;
    for (int i = 0; i < n; i++) {
        before = 2 * seen;
        if (next[i] > 90)
            seen = 5;
    }
    return rounds + 100 * before;
}
