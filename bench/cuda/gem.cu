#include "simple.cuh"

constexpr float INSIDE = 1, OUTSIDE = 80, ION_RADIUS = 2, ALPHA = 0.571412f, COULOMB = 332;

// The totals are the mass, its three first moments, and then the tensor of inertia.
__global__ void moments(int m, const float *atoms, double *totals)
{
    double own[4] = {};
    EACH(j, m) {
        const double radius = atoms[5 * j + 4], mass = radius * radius * radius;
        for (int a = 0; a < 4; a++)
            own[a] += a ? mass * atoms[5 * j + a - 1] : mass;
    }
    for (int a = 0; a < 4; a++)
        add_up(totals + a, own[a]);
}

__global__ void inertia(int m, const float *atoms, double *totals)
{
    double own[9] = {}, u[3];
    EACH(j, m) {
        const double radius = atoms[5 * j + 4];
        for (int a = 0; a < 3; a++)
            u[a] = atoms[5 * j + a] - totals[1 + a] / totals[0];
        const double diagonal = u[0] * u[0] + u[1] * u[1] + u[2] * u[2] + 0.4 * radius * radius;
        for (int a = 0; a < 9; a++)
            own[a] += radius * radius * radius * ((a % 4 ? 0 : diagonal) - u[a / 3] * u[a % 3]);
    }
    for (int a = 0; a < 9; a++)
        add_up(totals + 4 + a, own[a]);
}

__device__ float distance(const float *a, const float *b)
{
    const float x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return sqrtf(x * x + y * y + z * z);
}

// The choice of formula is made outside the loop over atoms.
template <bool SALTY, int REGION>
__global__ void potential(int m, int n, float projection, float kappa, float a, const float *__restrict__ atoms,
                          const float *vertices, float *phi)
{
    CELL(i, n);
    const float r = a + projection, r_ion = a + ION_RADIUS, beta = INSIDE / OUTSIDE, g = 1 / (OUTSIDE * (1 + ALPHA * beta));
    const float *normal = vertices + 6 * i + 3, length = norm3df(normal[0], normal[1], normal[2]);
    float point[3], ion[3], sum = 0;
    for (int k = 0; k < 3; k++) {
        point[k] = vertices[6 * i + k] + projection * (normal[k] / length);
        ion[k] = vertices[6 * i + k] + ION_RADIUS * (normal[k] / length);
    }
    for (int j = 0; j < m; j++) {
        const float d = distance(point, atoms + 5 * j), d_ion = distance(ion, atoms + 5 * j);
        float unit = 0;
        if (SALTY && REGION < 2)
            unit = g * ((1 + ALPHA) / d_ion * (1 / (1 + kappa * d_ion) - 1) + ALPHA * (1 - beta) / r_ion * (1 - 1 / (1 + kappa * r_ion)));
        if (REGION == 0)
            unit += 1 / (INSIDE * d) - (1 / INSIDE - 1 / OUTSIDE) / (1 + ALPHA * beta) * a / sqrtf(0.75f * a * a * (a * a - r * r) + a * a * d * d);
        else if (REGION == 1)
            unit += g * ((1 + ALPHA) / d - ALPHA * (1 - beta) / r);
        else
            unit = g * ((1 + ALPHA) * expf(-kappa * (d - d_ion)) / (d * (1 + kappa * d_ion))
                        - ALPHA * (1 - beta) * expf(-kappa * (r - r_ion)) / (r * (1 + kappa * r_ion)));
        sum += COULOMB * atoms[5 * j + 3] * unit;
    }
    phi[i] = sum;
}

extern "C" void gem(int m, int n, float projection, float salinity, const float *atoms, const float *vertices, float *phi)
{
    SCRATCH(double, totals, 13);
    double all[13], *t = all + 4;
    clear(totals, 13);
    moments<<<STRIDING, BLOCK>>>(m, atoms, totals);
    inertia<<<STRIDING, BLOCK>>>(m, atoms, totals);
    transfer(all, totals, sizeof all);
    const double determinant =
        t[0] * (t[4] * t[8] - t[5] * t[7]) - t[1] * (t[3] * t[8] - t[5] * t[6]) + t[2] * (t[3] * t[7] - t[4] * t[6]);
    const float radius = sqrt(2.5 / all[0]) * pow(determinant, 1.0 / 6);
    const auto inner = salinity > 0 ? potential<true, 0> : potential<false, 0>;
    const auto middle = salinity > 0 ? potential<true, 1> : potential<false, 1>;
    const auto kernel = projection <= 0 ? inner : projection <= ION_RADIUS ? middle : potential<false, 2>;
    kernel<<<blocks(n), BLOCK>>>(m, n, projection, 0.316f * sqrtf(salinity), radius, atoms, vertices, phi);
}
