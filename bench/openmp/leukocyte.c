// The suite's leukocyte.
#include <float.h>
#include <math.h>
#include <stdlib.h>

static void dilate(int rows, int cols, int radius, const float score[rows][cols], float dilated[rows][cols])
{
#pragma omp parallel for
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) {
            float largest = 0;
            for (int a = -radius; a <= radius; a++)
                for (int b = -radius; b <= radius; b++) {
                    int y = i + a, x = j + b;
                    if (a * a + b * b <= radius * radius && y >= 0 && y < rows && x >= 0 && x < cols
                        && score[y][x] > largest)
                        largest = score[y][x];
                }
            dilated[i][j] = largest;
        }
}

#define LEAST_RADIUS 8

static void gicov(int rows, int cols, int circles, int points,
                  const float gx[rows][cols], const float gy[rows][cols], float score[rows][cols])
{
    const int margin = LEAST_RADIUS + 2 * circles;
    float cosine[points], sine[points];
    int dx[circles][points], dy[circles][points];

    for (int p = 0; p < points; p++) {
        // The original's pi, which decides some of the truncations.
        double angle = 2 * 3.14159 * p / points;
        cosine[p] = cos(angle);
        sine[p] = sin(angle);
        for (int k = 0; k < circles; k++) {
            dx[k][p] = (int)((LEAST_RADIUS + 2 * k) * cos(angle));
            dy[k][p] = (int)((LEAST_RADIUS + 2 * k) * sin(angle));
        }
    }

    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++)
            score[i][j] = 0;

#pragma omp parallel for
    for (int i = margin; i < rows - margin; i++)
        for (int j = margin; j < cols - margin; j++) {
            float best = 0;
            for (int k = 0; k < circles; k++) {
                float outward[points], sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum)
                for (int p = 0; p < points; p++) {
                    int y = i + dy[k][p], x = j + dx[k][p];
                    outward[p] = gx[y][x] * cosine[p] + gy[y][x] * sine[p];
                    sum += outward[p];
                }
                float mean = sum / points;
#pragma omp simd reduction(+ : squares)
                for (int p = 0; p < points; p++)
                    squares += (outward[p] - mean) * (outward[p] - mean);
                float ratio = mean * mean / (squares / (points - 1));
                if (ratio > best)
                    best = ratio;
            }
            score[i][j] = best;
        }
}

static int clamp(int index, int size)
{
    return index < 0 ? 0 : index >= size ? size - 1 : index;
}

static int mgvf(int rows, int cols, int limit, float vx, float vy, const float edge[rows][cols], float field[rows][cols])
{
    const float mu = 0.5f, lambda = 8 * mu + 1, epsilon = 1e-10f, pi = 3.14159f, settled = 1e-5f;
    float (*next)[cols] = malloc(rows * sizeof *next);
    int sweeps = 0;

    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++)
            field[i][j] = edge[i][j];

    while (sweeps < limit) {
        float change = 0;
#pragma omp parallel for reduction(+ : change)
        for (int i = 0; i < rows; i++)
#pragma omp simd reduction(+ : change)
            for (int j = 0; j < cols; j++) {
                float inflow = 0;
                for (int a = -1; a <= 1; a++)
                    for (int b = -1; b <= 1; b++)
                        if (a != 0 || b != 0) {
                            float delta = field[clamp(i + a, rows)][clamp(j + b, cols)] - field[i][j];
                            float heaviside = 0.5f + atanf(delta * (b * vx + a * vy) / epsilon) / pi;
                            inflow += heaviside * delta;
                        }
                float diffused = field[i][j] + mu / lambda * inflow;
                next[i][j] = diffused - edge[i][j] * (diffused - edge[i][j]) / lambda;
                change += fabsf(next[i][j] - field[i][j]);
            }

        for (int i = 0; i < rows; i++)
            for (int j = 0; j < cols; j++)
                field[i][j] = next[i][j];

        sweeps++;
        if (change / (rows * cols) <= settled)
            break;
    }
    free(next);
    return sweeps;
}

static void cut(int rows, int cols, const unsigned char frame[rows][cols], int top, int left, float scale,
                int height, int width, float part[height][width])
{
    for (int i = 0; i < height; i++)
        for (int j = 0; j < width; j++)
            part[i][j] = frame[clamp(top + i, rows)][clamp(left + j, cols)] / scale;
}

static void gradient(int rows, int cols, const float image[rows][cols], float gx[rows][cols], float gy[rows][cols])
{
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) {
            float across = image[i][clamp(j + 1, cols)] - image[i][clamp(j - 1, cols)];
            float down = image[clamp(i + 1, rows)][j] - image[clamp(i - 1, rows)][j];
            gx[i][j] = j == 0 || j == cols - 1 ? across : across / 2;
            gy[i][j] = i == 0 || i == rows - 1 ? down : down / 2;
        }
}

static void edge_map(int rows, int cols, const float image[rows][cols], float edge[rows][cols])
{
    float gx[rows][cols], gy[rows][cols], least = FLT_MAX, most = 0;

    gradient(rows, cols, image, gx, gy);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) {
            float length = edge[i][j] = sqrtf(gx[i][j] * gx[i][j] + gy[i][j] * gy[i][j]);
            least = length < least ? length : least;
            most = length > most ? length : most;
        }
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++)
            edge[i][j] = (edge[i][j] - least) / (most - least + 0x1p-52f);
}

void leukocyte(int rows, int cols, int top, int band, int circles, int points, int radius,
               int cells, int height, int width, int limit,
               const unsigned char frame[rows][cols], const int corner[cells][2],
               float score[band][cols], float dilated[band][cols],
               float edge[cells][height][width], float field[cells][height][width], int sweeps[cells])
{
    float (*image)[cols] = malloc(band * sizeof *image);
    float (*gx)[cols] = malloc(band * sizeof *gx);
    float (*gy)[cols] = malloc(band * sizeof *gy);

    cut(rows, cols, frame, top, 0, 1, band, cols, image);
    gradient(band, cols, image, gx, gy);
    gicov(band, cols, circles, points, gx, gy, score);
    dilate(band, cols, radius, score, dilated);

    for (int c = 0; c < cells; c++) {
        float window[height][width];
        cut(rows, cols, frame, corner[c][0], corner[c][1], 255, height, width, window);
        edge_map(height, width, window, edge[c]);
        sweeps[c] = mgvf(height, width, limit, 1, 1, edge[c], field[c]);
    }

    free(image);
    free(gx);
    free(gy);
}
