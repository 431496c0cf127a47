// The suite's nw. No pragma suits its nest, so it is cut into tiles, and those of each anti-diagonal are shared.
#define TILE 128
#define SYMBOLS 24

void nw(int m, int n, int gap, const int a[m], const int b[n],
        const int substitution[SYMBOLS][SYMBOLS], int score[m + 1][n + 1])
{
    for (int i = 0; i <= m; i++)
        score[i][0] = -i * gap;
    for (int j = 0; j <= n; j++)
        score[0][j] = -j * gap;

    const int down = (m + TILE - 1) / TILE, across = (n + TILE - 1) / TILE;
#pragma omp parallel
    for (int wave = 0; wave < down + across - 1; wave++)
#pragma omp for
        for (int row = wave < across ? 0 : wave - across + 1; row < (wave < down ? wave + 1 : down); row++) {
            const int top = 1 + row * TILE, left = 1 + (wave - row) * TILE;
            for (int i = top; i < top + TILE && i <= m; i++)
                for (int j = left; j < left + TILE && j <= n; j++) {
                    int match = score[i - 1][j - 1] + substitution[a[i - 1]][b[j - 1]];
                    int deletion = score[i - 1][j] - gap;
                    int insertion = score[i][j - 1] - gap;
                    int best = match > deletion ? match : deletion;
                    score[i][j] = best > insertion ? best : insertion;
                }
        }
}
