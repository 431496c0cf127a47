#include "simple.cuh"

__device__ int clamped(int index, int size) { return min(max(index, 0), size - 1); }

// Each plane of the grid cuts one part, at its `corner` if there are any.
__global__ void cut(int rows, int cols, const unsigned char *frame, int top, const int *corner, float scale, int height,
                    int width, float *part)
{
    CELL2(i, j, height, width);
    const int y = i + (corner ? corner[2 * blockIdx.z] : top), x = j + (corner ? corner[2 * blockIdx.z + 1] : 0);
    part[(blockIdx.z * height + i) * width + j] = frame[clamped(y, rows) * cols + clamped(x, cols)] / scale;
}

__device__ float2 gradient_at(int rows, int cols, const float *image, int i, int j)
{
    const float across = image[i * cols + clamped(j + 1, cols)] - image[i * cols + clamped(j - 1, cols)];
    const float down = image[clamped(i + 1, rows) * cols + j] - image[clamped(i - 1, rows) * cols + j];
    return {j == 0 || j == cols - 1 ? across : across / 2, i == 0 || i == rows - 1 ? down : down / 2};
}

__global__ void gradient(int rows, int cols, const float *image, float2 *g)
{
    CELL2(i, j, rows, cols);
    g[i * cols + j] = gradient_at(rows, cols, image, i, j);
}

__global__ void circle_points(int cols, int circles, int points, float2 *outward, int *offset)
{
    CELL(p, points);
    const double angle = 2 * 3.14159 * p / points;
    outward[p] = {(float)cos(angle), (float)sin(angle)};
    for (int k = 0; k < circles; k++)
        offset[k * points + p] = (int)((8 + 2 * k) * sin(angle)) * cols + (int)((8 + 2 * k) * cos(angle));
}

// As in Rodinia, the variance is gathered in the same pass as the mean.
__global__ void gicov(int rows, int cols, int circles, int points, const float2 *outward, const int *offset,
                      const float2 *g, float *score)
{
    CELL2(i, j, rows, cols);
    const int margin = 8 + 2 * circles;
    float best = 0;
    for (int k = 0; k < circles && min(i, j) >= margin && i < rows - margin && j < cols - margin; k++) {
        float sum = 0, squares = 0;
        for (int p = 0; p < points; p++) {
            const float2 own = g[i * cols + j + offset[k * points + p]];
            const float along = own.x * outward[p].x + own.y * outward[p].y;
            sum += along;
            squares += along * along;
        }
        const float mean = sum / points;
        best = fmaxf(best, mean * mean / ((squares - sum * mean) / (points - 1)));
    }
    score[i * cols + j] = best;
}

__global__ void dilate(int rows, int cols, int radius, const float *score, float *dilated)
{
    CELL2(i, j, rows, cols);
    float largest = 0;
    for (int y = max(i - radius, 0); y <= min(i + radius, rows - 1); y++)
        for (int x = max(j - radius, 0); x <= min(j + radius, cols - 1); x++)
            if ((y - i) * (y - i) + (x - j) * (x - j) <= radius * radius)
                largest = fmaxf(largest, score[y * cols + x]);
    dilated[i * cols + j] = largest;
}

// As in Rodinia, a block tracks each cell, to the end.
__global__ void __launch_bounds__(1024) track(int rows, int cols, int limit, const float *window, float *edge, float *field, float *next, int *sweeps)
{
    __shared__ int least, most;
    __shared__ float change;
    const int n = rows * cols;
    window += blockIdx.x * n, edge += blockIdx.x * n, field += blockIdx.x * n, next += blockIdx.x * n;
    least = __float_as_int(INFINITY), most = 0;
    __syncthreads();
    for (int at = threadIdx.x; at < n; at += blockDim.x) {
        const float2 g = gradient_at(rows, cols, window, at / cols, at % cols);
        edge[at] = sqrtf(g.x * g.x + g.y * g.y);
        atomicMin(&least, __float_as_int(edge[at]));
        atomicMax(&most, __float_as_int(edge[at]));
    }
    __syncthreads();
    for (int at = threadIdx.x; at < n; at += blockDim.x)
        field[at] = edge[at] = (edge[at] - __int_as_float(least)) / (__int_as_float(most) - __int_as_float(least) + 0x1p-52f);
    int done = 0;
    for (bool goes_on = limit > 0; goes_on; goes_on = ++done < limit && change / n > 1e-5f) {
        __syncthreads();
        change = 0;
        float own = 0;
        for (int at = threadIdx.x; at < n; at += blockDim.x) {
            float inflow = 0;
            for (int a = -1; a <= 1; a++)
                for (int b = -1; b <= 1; b++)
                    if (a != 0 || b != 0) {
                        const float delta = field[clamped(at / cols + a, rows) * cols + clamped(at % cols + b, cols)] - field[at];
                        inflow += (0.5f + atanf(delta * (a + b) / 1e-10f) / 3.14159f) * delta;
                    }
            const float diffused = field[at] + 0.1f * inflow;
            next[at] = diffused - edge[at] * (diffused - edge[at]) / 5;
            own += fabsf(next[at] - field[at]);
        }
        add_up(&change, own);
        for (int at = threadIdx.x; at < n; at += blockDim.x)
            field[at] = next[at];
    }
    sweeps[blockIdx.x] = done;
}

extern "C" void leukocyte(int rows, int cols, int top, int band, int circles, int points, int radius, int cells, int height,
                          int width, int limit, const unsigned char *frame, const int *corner, float *score,
                          float *dilated, float *edge, float *field, int *sweeps)
{
    SCRATCH(float, image, band * cols); SCRATCH(float2, g, band * cols);
    SCRATCH(float2, outward, points); SCRATCH(int, offset, circles * points);
    SCRATCH(float, window, cells * height * width); SCRATCH(float, next, cells * height * width);
    cut<<<patches(band, cols), PATCH>>>(rows, cols, frame, top, nullptr, 1, band, cols, image);
    gradient<<<patches(band, cols), PATCH>>>(band, cols, image, g);
    circle_points<<<blocks(points), BLOCK>>>(cols, circles, points, outward, offset);
    gicov<<<patches(band, cols), PATCH>>>(band, cols, circles, points, outward, offset, g, score);
    dilate<<<patches(band, cols), PATCH>>>(band, cols, radius, score, dilated);
    cut<<<patches(height, width, cells), PATCH>>>(rows, cols, frame, 0, corner, 255, height, width, window);
    track<<<cells, 1024>>>(height, width, limit, window, edge, field, next, sweeps);
}
