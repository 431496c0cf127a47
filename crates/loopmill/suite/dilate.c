// args: rows=219 cols=640 radius=12
// Grey dilation by a disc: the largest of 0 and the values within the radius.
void dilate(int rows, int cols, int radius, const float score[rows][cols], float dilated[rows][cols])
{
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
