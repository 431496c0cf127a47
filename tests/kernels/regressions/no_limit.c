// args: n=300 limit=18446744073709551615
// A limit that no signed integer holds.
#include <stddef.h>

void no_limit(size_t n, size_t limit, const float a[n], float b[n])
{
    for (size_t i = 0; i < n; i++)
        b[i] = i < limit ? 2 * a[i] : 0;
}
