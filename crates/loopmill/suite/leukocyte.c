// args: rows=480 cols=640 top=110 band=219 circles=7 points=150 radius=12 cells=1 height=41 width=81 limit=500
// White blood cells in a video frame. Detection scores a band of rows from `top` on, and dilates the scores.
// Tracking finds the flow field in a window around each cell, whose first row and column are in `corner`.
#include <float.h>

#include "dilate.c"
#include "gicov.c"
#include "mgvf.c"

// A part of the frame, whose last row and column repeat beyond it.
static void cut(int rows, int cols, const unsigned char frame[rows][cols], int top, int left, float scale,
                int height, int width, float part[height][width])
{
    for (int i = 0; i < height; i++)
        for (int j = 0; j < width; j++)
            part[i][j] = frame[clamp(top + i, rows)][clamp(left + j, cols)] / scale;
}

// Central differences, and one-sided ones at the edges.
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

// The gradient's length, scaled to 0..1.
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
