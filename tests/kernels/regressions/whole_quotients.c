// args: n=1000
// Quotients by a root that are exactly 1, and go on to a function or into memory. An estimate would miss them.
#include <math.h>

void whole_quotients(int n, float cosine[n], float sums[3])
{
    float angles = 0, lengths = 0, stored = 0;
    for (int i = 0; i < n; i++) {
        float x = i + 1;
        angles += acosf(x / sqrtf(x * x));
    }
    for (int i = 0; i < n; i++) {
        float x = i + 1;
        cosine[i] = x / sqrtf(x * x);
        lengths += x;
    }
    for (int i = 0; i < n; i++)
        stored += cosine[i] != 1;
    sums[0] = angles;
    sums[1] = stored;
    sums[2] = lengths;
}
