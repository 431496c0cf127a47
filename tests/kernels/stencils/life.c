// args: n=35 m=64 steps=6
// Integers on a torus, with a box of neighbours.
void life(int n, int m, int steps, unsigned char cells[2][n][m])
{
    int now = 0;
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++) {
                int alive = cells[now][i][j] & 1, around = -alive;
                for (int p = -1; p <= 1; p++)
                    for (int q = -1; q <= 1; q++)
                        around += cells[now][(i + p + n) % n][(j + q + m) % m] & 1;
                cells[1 - now][i][j] = around == 3 || (alive && around == 2);
            }
        now = 1 - now;
    }
}
