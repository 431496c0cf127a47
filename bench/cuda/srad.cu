#include "simple.cuh"

__global__ void extract(int n, float *image) { CELL(i, n); image[i] = expf(image[i] / 255); }
__global__ void compress(int n, float *image) { CELL(i, n); image[i] = 255 * logf(image[i]); }

__global__ void statistics(int n, const float *image, double *totals)
{
    double sum = 0, squares = 0;
    EACH(i, n) {
        sum += image[i];
        squares += image[i] * image[i];
    }
    add_up(totals, sum);
    add_up(totals + 1, squares);
}

__global__ void scale(int n, const double *totals, float *q0sq)
{
    const double mean = totals[0] / n;
    *q0sq = (totals[1] / n - mean * mean) / (mean * mean);
}

__global__ void coefficients(int rows, int cols, const float *q0sq, const float *image, float *north, float *south,
                             float *west, float *east, float *c)
{
    CELL2(i, j, rows, cols);
    const int at = i * cols + j;
    const float here = image[at], q0 = *q0sq;
    const float n = image[max(i - 1, 0) * cols + j] - here, s = image[min(i + 1, rows - 1) * cols + j] - here;
    const float w = image[i * cols + max(j - 1, 0)] - here, e = image[i * cols + min(j + 1, cols - 1)] - here;
    const float gradient = (n * n + s * s + w * w + e * e) / (here * here), laplacian = (n + s + w + e) / here;
    const float spread = 1 + 0.25f * laplacian;
    const float q = (0.5f * gradient - 0.0625f * (laplacian * laplacian)) / (spread * spread);
    north[at] = n, south[at] = s, west[at] = w, east[at] = e;
    c[at] = __saturatef(1 / (1 + (q - q0) / (q0 * (1 + q0))));
}

__global__ void diffuse(int rows, int cols, float lambda, const float *north, const float *south, const float *west,
                        const float *east, const float *c, float *image)
{
    CELL2(i, j, rows, cols);
    const int at = i * cols + j, down = min(i + 1, rows - 1) * cols + j, right = i * cols + min(j + 1, cols - 1);
    image[at] += 0.25f * lambda * (c[at] * north[at] + c[down] * south[at] + c[at] * west[at] + c[right] * east[at]);
}

extern "C" void srad(int rows, int cols, int steps, float lambda, float *image, float *q0sq)
{
    const int n = rows * cols;
    SCRATCH(float, north, n); SCRATCH(float, south, n); SCRATCH(float, west, n); SCRATCH(float, east, n);
    SCRATCH(float, c, n); SCRATCH(double, totals, 2 * steps);
    clear(totals, 2 * steps);
    extract<<<blocks(n), BLOCK>>>(n, image);
    for (int t = 0; t < steps; t++) {
        statistics<<<STRIDING, BLOCK>>>(n, image, totals + 2 * t);
        scale<<<1, 1>>>(n, totals + 2 * t, q0sq + t);
        coefficients<<<patches(rows, cols), PATCH>>>(rows, cols, q0sq + t, image, north, south, west, east, c);
        diffuse<<<patches(rows, cols), PATCH>>>(rows, cols, lambda, north, south, west, east, c, image);
    }
    compress<<<blocks(n), BLOCK>>>(n, image);
}
