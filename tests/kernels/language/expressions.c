// args: n=23 z=0
// Sequence points: commas, short circuits and conditionals with effects, and macros.
#define MAX(a, b) ({ __typeof__(a) first = (a), second = (b); first > second ? first : second; })
#define SWAP(a, b) do { int kept = a; a = b; b = kept; } while (0)

void expressions(int n, int z, const int a[n], int b[n], int out[n][6])
{
    int calls = 0, k = 0;
    for (int i = 0, j = n - 1; i < n; i++, j--) {
        out[i][0] = i > 0 && a[i - 1] > a[i];
        out[i][1] = i == n - 1 || (calls++, a[i + 1] < 50);
        out[i][2] = z != 0 && a[i] / z > 1 ? -1 : a[j] > 30 ? calls += 2 : calls--;
        out[i][3] = out[i][4] = k = (k + a[i]) % 11;
        out[i][5] = MAX(a[i], k++ * 9);
        a[i] & 1 ? (void)b[j]++ : (void)(b[j] -= i[a]);
        if (b[i] > b[j])
            SWAP(b[i], b[j]);
    }
    b[0] = calls;
}
