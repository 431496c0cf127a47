// args: rows=1000 cols=1500 steps=20 wind=0.125
// Heat on a plate, which a wind carries along the rows. The border stays as it is.
void drift(int rows, int cols, int steps, float wind, float plate[rows][cols], float scratch[rows][cols])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < rows - 1; i++)
            for (int j = 1; j < cols - 1; j++)
                scratch[i][j] = 0.25f * (plate[i - 1][j] + plate[i + 1][j]) + (0.25f + wind) * plate[i][j - 1] +
                                (0.25f - wind) * plate[i][j + 1];
        for (int i = 1; i < rows - 1; i++)
            for (int j = 1; j < cols - 1; j++)
                plate[i][j] = scratch[i][j];
    }
}
