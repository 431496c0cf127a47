// args: rows=40 columns=72 steps=6
void diffuse(int rows, int columns, int steps, float a[rows][columns], float b[rows][columns])
{
    float (*from)[columns] = a, (*to)[columns] = b;
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < rows - 1; i++)
            for (int j = 1; j < columns - 1; j++)
                to[i][j] = 0.2f * (from[i][j] + from[i][j - 1] + from[i][j + 1] + from[i - 1][j] + from[i + 1][j]);
        float (*held)[columns] = from;
        from = to;
        to = held;
    }
}
