// The suite's cg.
#include <math.h>
#include <stdlib.h>

static float dot(int n, const float x[n], const float y[n])
{
    float sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

static void laplace(int rows, int cols, const float v[rows][cols], float y[rows][cols])
{
#pragma omp parallel for
    for (int i = 0; i < rows; i++)
#pragma omp simd
        for (int j = 0; j < cols; j++) {
            float up = i > 0 ? v[i - 1][j] : 0, down = i < rows - 1 ? v[i + 1][j] : 0;
            float left = j > 0 ? v[i][j - 1] : 0, right = j < cols - 1 ? v[i][j + 1] : 0;
            y[i][j] = 4 * v[i][j] - up - down - left - right;
        }
}

static void scaleadd(int n, float alpha, const float x[n], const float y[n], float z[n])
{
#pragma omp parallel for simd
    for (int i = 0; i < n; i++)
        z[i] = x[i] + alpha * y[i];
}

int cg(int rows, int cols, int limit, float tolerance,
       const float b[rows][cols], float u[rows][cols], float residual[limit + 1])
{
    const int n = rows * cols;
    float *r = malloc(n * sizeof *r), *d = malloc(n * sizeof *d), *y = malloc(n * sizeof *y);
    int iterations = 0;

#pragma omp parallel for
    for (int i = 0; i < rows; i++)
#pragma omp simd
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
