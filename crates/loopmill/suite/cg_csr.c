// args: rows=1024 cols=1024 limit=200 tolerance=1e-5
// As cg, but with the matrix stored in compressed sparse rows, of at most five entries on average.
// residual receives the residual's norm at the start and after each iteration. Returns the number of iterations.
#include <math.h>
#include <stdlib.h>

#include "dot.c"
#include "scaleadd.c"

static void sparse_product(int n, const int row_start[], const int column[], const float value[],
                           const float x[n], float y[n])
{
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int e = row_start[i]; e < row_start[i + 1]; e++)
            sum += value[e] * x[column[e]];
        y[i] = sum;
    }
}

int cg_csr(int rows, int cols, int limit, float tolerance, const int row_start[rows * cols + 1],
           const int column[5 * rows * cols], const float value[5 * rows * cols],
           const float b[rows][cols], float u[rows][cols], float residual[limit + 1])
{
    const int n = rows * cols;
    float *r = malloc(n * sizeof *r), *d = malloc(n * sizeof *d), *y = malloc(n * sizeof *y);
    int iterations = 0;

    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) {
            u[i][j] = 0;
            r[i * cols + j] = d[i * cols + j] = b[i][j];
        }
    float rr = dot(n, r, r), goal = tolerance * sqrtf(rr);
    residual[0] = sqrtf(rr);

    while (iterations < limit && sqrtf(rr) > goal) {
        sparse_product(n, row_start, column, value, d, y);
        float alpha = rr / dot(n, d, y);
        scaleadd(n, alpha, (float *)u, d, (float *)u);
        scaleadd(n, -alpha, r, y, r);
        float next = dot(n, r, r);
        scaleadd(n, next / rr, r, d, d);
        rr = next;
        residual[++iterations] = sqrtf(rr);
    }

    free(r);
    free(d);
    free(y);
    return iterations;
}
