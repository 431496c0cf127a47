// args: n=7 m=9
// malloc, calloc, memcpy, memmove and memset.
#include <stdlib.h>
#include <string.h>

struct pair { float value; int index; };

static double *new_vector(int length) { return (double *)calloc(length, sizeof(double)); }

int memory_functions(int n, int m, float a[n][m], double sums[m], int marks[n + 3], struct pair best[n])
{
    float (*old)[m] = malloc(n * sizeof *old);
    double *total = new_vector(m);
    if (!old || total == NULL)
        return -1;
    memcpy(old, a, sizeof(float) * n * m);
    memset(a[0], 0, m * 4);
    for (int i = 1; i < n; i++) {
        struct pair *row;
        row = malloc(m * sizeof(struct pair));
        for (int j = 0; j < m; j++) {
            a[i][j] += old[i - 1][j];
            total[j] += old[i][j];
            row[j] = (struct pair){a[i][j], j};
        }
        memcpy(&best[i], row + i % m, sizeof *row);
        free(row);
    }
    memcpy((void *)sums, total, m * sizeof *total);
    memmove(marks + 2, marks, n * sizeof(int));
    memmove(marks, marks + 1, (n + 1) * sizeof(int));
    memset(&marks[n + 1], 0xff, 2 * sizeof marks[0]);
    free(old);
    free(total);
    return n;
}
