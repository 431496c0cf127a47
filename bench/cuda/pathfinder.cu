#include "simple.cuh"

__global__ void descend(int cols, const int *wall, const int *above, int *cost)
{
    CELL(j, cols);
    cost[j] = wall[j] + min(min(above[max(j - 1, 0)], above[j]), above[min(j + 1, cols - 1)]);
}

extern "C" void pathfinder(int rows, int cols, const int *wall, int *cost)
{
    SCRATCH(int, other, cols);
    int *from = rows % 2 ? cost : other, *to = rows % 2 ? other : cost;
    copy(from, wall, cols);
    for (int i = 1; i < rows; i++, std::swap(from, to))
        descend<<<blocks(cols), BLOCK>>>(cols, wall + (size_t)i * cols, from, to);
}
