// args: rows=1024 cols=1024 limit=200 tolerance=1e-5
// Conjugate gradients for the Poisson equation, without a stored matrix.
// residual receives the residual's norm at the start and after each iteration. Returns the number of iterations.
#include <math.h>
#include <stdlib.h>

#include "dot.c"
#include "laplace.c"
#include "scaleadd.c"

int cg(int rows, int cols, int limit, float tolerance,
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
        laplace(rows, cols, (float (*)[cols])d, (float (*)[cols])y);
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
