// The suite's stencil7.
void stencil7(int nz, int ny, int nx, int steps, double c0, double c1,
              double u[nz][ny][nx], double next[nz][ny][nx])
{
    for (int t = 0; t < steps; t++) {
#pragma omp parallel for
        for (int z = 1; z < nz - 1; z++)
            for (int y = 1; y < ny - 1; y++)
#pragma omp simd
                for (int x = 1; x < nx - 1; x++)
                    next[z][y][x] = c0 * u[z][y][x]
                                  + c1 * (u[z - 1][y][x] + u[z + 1][y][x]
                                        + u[z][y - 1][x] + u[z][y + 1][x]
                                        + u[z][y][x - 1] + u[z][y][x + 1]);

#pragma omp parallel for
        for (int z = 1; z < nz - 1; z++)
            for (int y = 1; y < ny - 1; y++)
#pragma omp simd
                for (int x = 1; x < nx - 1; x++)
                    u[z][y][x] = next[z][y][x];
    }
}
