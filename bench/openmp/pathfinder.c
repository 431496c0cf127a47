// The suite's pathfinder.
#include <stdlib.h>

static int least(int a, int b)
{
    return a < b ? a : b;
}

void pathfinder(int rows, int cols, const int wall[rows][cols], int cost[cols])
{
    int *above = malloc(cols * sizeof *above);

#pragma omp parallel for simd
    for (int j = 0; j < cols; j++)
        cost[j] = wall[0][j];

#pragma omp parallel
    for (int i = 1; i < rows; i++) {
#pragma omp for simd
        for (int j = 0; j < cols; j++)
            above[j] = cost[j];
#pragma omp for simd
        for (int j = 0; j < cols; j++) {
            int left = j > 0 ? j - 1 : 0, right = j < cols - 1 ? j + 1 : cols - 1;
            cost[j] = wall[i][j] + least(least(above[left], above[j]), above[right]);
        }
    }
    free(above);
}
