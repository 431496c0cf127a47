// args: n=18 block=4
// Loops whose conditions load, divide or count, and loops that test at their end or not at all.
#include <stddef.h>

void while_loops(int n, int block, int a[n], int steps[n], int digits[n], int blocks[n])
{
    for (size_t i = 1; i < (size_t)n; ++i) {
        int key = a[i], j = i - 1;
        while (j >= 0 && a[j] > key) {
            a[j + 1] = a[j];
            j--;
        }
        a[j + 1] = key;
    }
    for (int left = n; left--;) {
        unsigned v = a[left] + 1;
        for (steps[left] = 0;; steps[left]++) {
            if (v == 1)
                break;
            v = v & 1 ? 3 * v + 1 : v / 2;
        }
        int rest = a[left] * a[left];
        digits[left] = 0;
        do {
            if (rest % 10 == 0)
                continue;
            digits[left]++;
        } while (rest /= 10);
    }
    for (int b = 0; b < n / block; b++)
        for (int k = 0; k < a[b] % 5; k++)
            blocks[b] += k;
}
