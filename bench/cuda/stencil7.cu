#include "simple.cuh"

// `next` keeps its own outer layer, so the sweeps go between `u` and a copy of it.
__global__ void sweep(int ny, int nx, double c0, double c1, const double *u, double *next, double *also)
{
    CELL2(y, x, ny - 1, nx - 1);
    const int plane = ny * nx, at = (blockIdx.z + 1) * plane + y * nx + x;
    if (y == 0 || x == 0)
        return;
    const double value = c0 * u[at] + c1 * (u[at - plane] + u[at + plane] + u[at - nx] + u[at + nx] + u[at - 1] + u[at + 1]);
    next[at] = value;
    if (also)
        also[at] = value;
}

extern "C" void stencil7(int nz, int ny, int nx, int steps, double c0, double c1, double *u, double *next)
{
    SCRATCH(double, other, nz * ny * nx);
    copy(other, u, nz * ny * nx);
    double *from = steps % 2 ? other : u, *to = steps % 2 ? u : other;
    for (int t = 0; t < steps; t++, std::swap(from, to))
        sweep<<<patches(ny, nx, nz - 2), PATCH>>>(ny, nx, c0, c1, from, to, t == steps - 1 ? next : nullptr);
}
