// args: rows=4096 cols=4096
// The 5-point matrix of the Poisson equation times v. Values outside the grid are 0.
void laplace(int rows, int cols, const float v[rows][cols], float y[rows][cols])
{
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) {
            float up = i > 0 ? v[i - 1][j] : 0, down = i < rows - 1 ? v[i + 1][j] : 0;
            float left = j > 0 ? v[i][j - 1] : 0, right = j < cols - 1 ? v[i][j + 1] : 0;
            y[i][j] = 4 * v[i][j] - up - down - left - right;
        }
}
