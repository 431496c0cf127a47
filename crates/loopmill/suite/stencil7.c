// args: nz=256 ny=256 nx=256 steps=10 c0=0.25 c1=0.125
// A 7-point stencil in three dimensions, with a fixed outer layer.
void stencil7(int nz, int ny, int nx, int steps, double c0, double c1,
              double u[nz][ny][nx], double next[nz][ny][nx])
{
    for (int t = 0; t < steps; t++) {
        for (int z = 1; z < nz - 1; z++)
            for (int y = 1; y < ny - 1; y++)
                for (int x = 1; x < nx - 1; x++)
                    next[z][y][x] = c0 * u[z][y][x]
                                  + c1 * (u[z - 1][y][x] + u[z + 1][y][x]
                                        + u[z][y - 1][x] + u[z][y + 1][x]
                                        + u[z][y][x - 1] + u[z][y][x + 1]);

        for (int z = 1; z < nz - 1; z++)
            for (int y = 1; y < ny - 1; y++)
                for (int x = 1; x < nx - 1; x++)
                    u[z][y][x] = next[z][y][x];
    }
}
