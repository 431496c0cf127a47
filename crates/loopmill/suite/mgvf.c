// args: rows=256 cols=256 limit=64 vx=1 vy=1
// Motion gradient vector flow: an edge map diffuses, mostly along the motion (vx, vy), until it settles.
// Returns the number of sweeps.
#include <math.h>
#include <stdlib.h>

static int clamp(int index, int size)
{
    return index < 0 ? 0 : index >= size ? size - 1 : index;
}

int mgvf(int rows, int cols, int limit, float vx, float vy, const float edge[rows][cols], float field[rows][cols])
{
    const float mu = 0.5f, lambda = 8 * mu + 1, epsilon = 1e-10f, pi = 3.14159f, settled = 1e-5f;
    float (*next)[cols] = malloc(rows * sizeof *next);
    int sweeps = 0;

    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++)
            field[i][j] = edge[i][j];

    while (sweeps < limit) {
        float change = 0;
        for (int i = 0; i < rows; i++)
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
