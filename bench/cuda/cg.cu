#include "simple.cuh"

__global__ void laplace(int rows, int cols, const float *v, float *y)
{
    CELL2(i, j, rows, cols);
    const float *here = v + i * cols + j;
    y[i * cols + j] = 4 * *here - (i > 0 ? here[-cols] : 0) - (i < rows - 1 ? here[cols] : 0) - (j > 0 ? here[-1] : 0) - (j < cols - 1 ? here[1] : 0);
}

__global__ void products(int n, const float *x, const float *y, float *total)
{
    float sum = 0;
    EACH(i, n)
        sum += x[i] * y[i];
    add_up(total, sum);
}

__global__ void scaleadd(int n, float alpha, const float *x, const float *y, float *z)
{
    CELL(i, n);
    z[i] = x[i] + alpha * y[i];
}

static float dot(int n, const float *x, const float *y)
{
    SCRATCH(float, total, 1);
    clear(total, 1);
    products<<<STRIDING, BLOCK>>>(n, x, y, total);
    return fetch(total);
}

extern "C" void cg(int rows, int cols, int limit, float tolerance, const float *b, float *u, float *residual)
{
    const int n = rows * cols;
    SCRATCH(float, r, n); SCRATCH(float, d, n); SCRATCH(float, y, n);
    float *norms = (float *)calloc(limit + 1, sizeof *norms);
    clear(u, n);
    copy(r, b, n);
    copy(d, b, n);
    float rr = dot(n, r, r);
    int done = 0;
    for (norms[0] = sqrtf(rr); done < limit && norms[done] > tolerance * norms[0]; norms[++done] = sqrtf(rr)) {
        laplace<<<patches(rows, cols), PATCH>>>(rows, cols, d, y);
        const float alpha = rr / dot(n, d, y);
        scaleadd<<<blocks(n), BLOCK>>>(n, alpha, u, d, u);
        scaleadd<<<blocks(n), BLOCK>>>(n, -alpha, r, y, r);
        const float next = dot(n, r, r);
        scaleadd<<<blocks(n), BLOCK>>>(n, next / rr, r, d, d);
        rr = next;
    }
    transfer(residual, norms, (done + 1) * sizeof *norms);
    free(norms);
}
