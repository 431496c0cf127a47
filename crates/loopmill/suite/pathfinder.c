// args: rows=100 cols=100000
// The cost of the cheapest path from the first row to each cell of the last, moving down or diagonally.
#include <stdlib.h>

static int least(int a, int b)
{
    return a < b ? a : b;
}

void pathfinder(int rows, int cols, const int wall[rows][cols], int cost[cols])
{
    int *above = malloc(cols * sizeof *above);

    for (int j = 0; j < cols; j++)
        cost[j] = wall[0][j];

    for (int i = 1; i < rows; i++) {
        for (int j = 0; j < cols; j++)
            above[j] = cost[j];
        for (int j = 0; j < cols; j++) {
            int left = j > 0 ? j - 1 : 0, right = j < cols - 1 ? j + 1 : cols - 1;
            cost[j] = wall[i][j] + least(least(above[left], above[j]), above[right]);
        }
    }
    free(above);
}
