// args: n=19 shift=5
// Promotions, the usual conversions, wrapping and the types of literals.
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum colour { RED, GREEN = 5, BLUE };
enum sign { MINUS = -1, PLUS = 1 };

void integers(int n, unsigned char shift, const int a[n], int8_t tiny[n], uint16_t half[n], bool flag[n],
              uint64_t hash[n], long long out[n][14])
{
    for (int i = 0; i < n; i++) {
        int x = a[i] - 50;
        unsigned u = x;
        enum colour c = a[i] % 7;
        enum sign s = x < 0 ? MINUS : PLUS;
        char letter = 'z' + a[i];
        out[i][0] = (x < 10u) + 2 * (x < 10L) + 4 * (u < 10L) + 8 * (-1 < 0x80000000) + 16 * (-1 < 2147483648);
        out[i][1] = u / 7 + u % 13 + (u >> shift);
        out[i][2] = x >> 2;
        out[i][3] = (uint8_t)x * (int8_t)(3 * x) + ~half[i];
        out[i][4] = (c - BLUE) / 2 + s * GREEN;
        out[i][5] = letter + '\n' + '\377' + '\x41';
        out[i][6] = (1LL << (32 + i)) | (a[i] << 3L) | 017;
        out[i][7] = abs(x) + labs(x * 100000000L) + !x - !!a[i];
        out[i][8] = x > 0 ? u : -1;
        out[i][9] = sizeof(char) + sizeof 'a' + sizeof(x + 1L) + sizeof half[0] + sizeof out[i] + sizeof(float[n]);
        out[i][10] = INT_MAX - a[i] + (long)UINT_MAX + SHRT_MIN + INT8_MIN + CHAR_BIT;
        out[i][11] = x / (a[i] + 1) + x % -7 + (x & -x) + (x ^ 0x55);
        out[i][12] = (int)(x * 0.75f) + (unsigned)(a[i] * 2.5) + (bool)(a[i] * 0.25);
        out[i][13] = tiny[i]++ + --half[i];
        tiny[i] *= 7;
        half[i] -= 200;
        half[i] >>= 1;
        flag[i] ^= a[i] & 1;
        flag[i] += x > 40;
        hash[i] = (hash[i] + UINT64_C(0x9e3779b97f4a7c15)) * 0xbf58476d1ce4e5b9ull;
        hash[i] ^= hash[i] >> 31;
    }
}
