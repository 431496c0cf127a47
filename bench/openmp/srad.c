// The suite's srad.
#include <math.h>
#include <stdlib.h>

void srad(int rows, int cols, int steps, float lambda, float image[rows][cols], float q0sq[steps])
{
    float (*north)[cols] = malloc(rows * sizeof *north);
    float (*south)[cols] = malloc(rows * sizeof *south);
    float (*west)[cols] = malloc(rows * sizeof *west);
    float (*east)[cols] = malloc(rows * sizeof *east);
    float (*c)[cols] = malloc(rows * sizeof *c);

#pragma omp parallel for
    for (int i = 0; i < rows; i++)
#pragma omp simd
        for (int j = 0; j < cols; j++)
            image[i][j] = expf(image[i][j] / 255);

    for (int t = 0; t < steps; t++) {
        // A float sum would stop growing at 2^24.
        double sum = 0, squares = 0;
#pragma omp parallel for reduction(+ : sum, squares)
        for (int i = 0; i < rows; i++)
#pragma omp simd reduction(+ : sum, squares)
            for (int j = 0; j < cols; j++) {
                sum += image[i][j];
                squares += image[i][j] * image[i][j];
            }
        double cells = (double)rows * cols, mean = sum / cells;
        float q0 = (squares / cells - mean * mean) / (mean * mean);
        q0sq[t] = q0;

#pragma omp parallel for
        for (int i = 0; i < rows; i++)
#pragma omp simd
            for (int j = 0; j < cols; j++) {
                int up = i > 0 ? i - 1 : 0, down = i < rows - 1 ? i + 1 : rows - 1;
                int left = j > 0 ? j - 1 : 0, right = j < cols - 1 ? j + 1 : cols - 1;
                float here = image[i][j];
                float n = north[i][j] = image[up][j] - here;
                float s = south[i][j] = image[down][j] - here;
                float w = west[i][j] = image[i][left] - here;
                float e = east[i][j] = image[i][right] - here;
                float gradient = (n * n + s * s + w * w + e * e) / (here * here);
                float laplacian = (n + s + w + e) / here;
                float spread = 1 + 0.25f * laplacian;
                float q = (0.5f * gradient - 0.0625f * (laplacian * laplacian)) / (spread * spread);
                float coefficient = 1 / (1 + (q - q0) / (q0 * (1 + q0)));
                c[i][j] = coefficient < 0 ? 0 : coefficient > 1 ? 1 : coefficient;
            }

#pragma omp parallel for
        for (int i = 0; i < rows; i++)
#pragma omp simd
            for (int j = 0; j < cols; j++) {
                int down = i < rows - 1 ? i + 1 : rows - 1, right = j < cols - 1 ? j + 1 : cols - 1;
                float divergence = c[i][j] * north[i][j] + c[down][j] * south[i][j]
                                 + c[i][j] * west[i][j] + c[i][right] * east[i][j];
                image[i][j] += 0.25f * lambda * divergence;
            }
    }

#pragma omp parallel for
    for (int i = 0; i < rows; i++)
#pragma omp simd
        for (int j = 0; j < cols; j++)
            image[i][j] = 255 * logf(image[i][j]);

    free(north);
    free(south);
    free(west);
    free(east);
    free(c);
}
