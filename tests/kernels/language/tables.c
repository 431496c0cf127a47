// args: n=9 m=12
// Constant tables: global, static and local, with designators, left-out braces and structs.
#define COUNT(table) (int)(sizeof table / sizeof table[0])

static const float kernel[3][3] = {{1, 2, 1}, 2, 4.5f, 2, [2] = {[1] = 2, 1}};
const struct step { int di, dj; float weight[2]; } steps[] = {
    {-1, 0, {0.5f, 0.25f}}, {.dj = 1, .weight[1] = 3}, 1, -1, 0.125f, 2,
};
int squares[10] = {0, 1, 4, [5] = 25, 36};
static const double scale = 1.0 / 16;
static const char bases[] = "AC" "GT";

void tables(int n, int m, const float a[n][m], const int key[n], float b[n][m], int out[n])
{
    static const short primes[] = {2, 3, 5, 7, 11};
    const int offsets[2] = {-1, 1};
    for (int i = 1; i < n - 1; i++) {
        for (int j = 1; j < m - 1; j++) {
            float sum = 0;
            for (int p = 0; p < 3; p++)
                for (int q = 0; q < 3; q++)
                    sum += kernel[p][q] * a[i + p - 1][j + q - 1];
            for (int s = 0; s < COUNT(steps); s++)
                sum += steps[s].weight[j % 2] * a[i + steps[s].di][j + steps[s].dj];
            b[i][j] = sum * scale + a[i][j + offsets[i & 1]];
        }
        out[i] = squares[key[i] % 10] + primes[key[i] % COUNT(primes)] * bases[key[i] % sizeof bases];
    }
}
