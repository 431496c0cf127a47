#include "simple.cuh"

__global__ void sweep(int rows, int cols, float rate, float gx, float gy, float gz, const float *temp, const float *power, float *next)
{
    CELL2(i, j, rows, cols);
    const float here = temp[i * cols + j];
    const float vertical = temp[min(i + 1, rows - 1) * cols + j] + temp[max(i - 1, 0) * cols + j] - 2 * here;
    const float horizontal = temp[i * cols + min(j + 1, cols - 1)] + temp[i * cols + max(j - 1, 0)] - 2 * here;
    next[i * cols + j] = here + rate * (power[i * cols + j] + gy * vertical + gx * horizontal + gz * (80 - here));
}

extern "C" void hotspot(int rows, int cols, int steps, float *temp, const float *power, float *next)
{
    const double height = 0.016 / rows, width = 0.016 / cols, thickness = 0.0005, conductivity = 100;
    const double finer = fmin(1, 1024.0 / max(rows, cols)), rate = 0.001 / 3.0e6 * finer * finer / (width * height);
    const double sheet = 2 * conductivity * thickness;
    for (int t = 0; t < steps; t++, std::swap(temp, next))
        sweep<<<patches(rows, cols), PATCH>>>(rows, cols, rate, sheet * height / width, sheet * width / height,
                                              conductivity * height * width / thickness, temp, power, next);
    copy(next, temp, rows * cols);
}
