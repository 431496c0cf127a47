// args: rows=219 cols=640 circles=7 points=150
// The gradient inverse coefficient of variation: how evenly the gradient points outward on the best of several
// circles around each pixel.
#include <math.h>

#define LEAST_RADIUS 8

void gicov(int rows, int cols, int circles, int points,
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

    for (int i = margin; i < rows - margin; i++)
        for (int j = margin; j < cols - margin; j++) {
            float best = 0;
            for (int k = 0; k < circles; k++) {
                float outward[points], sum = 0, squares = 0;
                for (int p = 0; p < points; p++) {
                    int y = i + dy[k][p], x = j + dx[k][p];
                    outward[p] = gx[y][x] * cosine[p] + gy[y][x] * sine[p];
                    sum += outward[p];
                }
                float mean = sum / points;
                for (int p = 0; p < points; p++)
                    squares += (outward[p] - mean) * (outward[p] - mean);
                float ratio = mean * mean / (squares / (points - 1));
                if (ratio > best)
                    best = ratio;
            }
            score[i][j] = best;
        }
}
