// The suite's gem.
#include <math.h>

#define INSIDE 1.0f
#define OUTSIDE 80.0f
#define ION_RADIUS 2.0f
#define ALPHA 0.571412f
#define COULOMB 332.0f

enum { CHARGE = 3, RADIUS };
enum { NORMAL = 3 };

static double electrostatic_radius(int m, const float atoms[m][5])
{
    double mass = 0, centre[3] = {0}, t[3][3] = {{0}};

    for (int j = 0; j < m; j++) {
        double radius = atoms[j][RADIUS], own = radius * radius * radius;
        mass += own;
        for (int a = 0; a < 3; a++)
            centre[a] += own * atoms[j][a];
    }
    for (int j = 0; j < m; j++) {
        double radius = atoms[j][RADIUS], own = radius * radius * radius, u[3];
        for (int a = 0; a < 3; a++)
            u[a] = atoms[j][a] - centre[a] / mass;
        double diagonal = u[0] * u[0] + u[1] * u[1] + u[2] * u[2] + 0.4 * radius * radius;
        for (int a = 0; a < 3; a++)
            for (int b = 0; b < 3; b++)
                t[a][b] += own * ((a == b ? diagonal : 0) - u[a] * u[b]);
    }
    double determinant = t[0][0] * (t[1][1] * t[2][2] - t[1][2] * t[2][1])
                       - t[0][1] * (t[1][0] * t[2][2] - t[1][2] * t[2][0])
                       + t[0][2] * (t[1][0] * t[2][1] - t[1][1] * t[2][0]);
    return sqrt(2.5 / mass) * pow(determinant, 1.0 / 6);
}

static float distance(const float a[3], const float b[3])
{
    float x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return sqrtf(x * x + y * y + z * z);
}

double gem(int m, int n, float projection, float salinity,
           const float atoms[m][5], const float vertices[n][6], float phi[n])
{
    const double radius = electrostatic_radius(m, atoms);
    const float a = radius, r = a + projection, r_ion = a + ION_RADIUS;
    const float beta = INSIDE / OUTSIDE, kappa = 0.316f * sqrtf(salinity), g = 1 / (OUTSIDE * (1 + ALPHA * beta));

#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        const float *normal = &vertices[i][NORMAL];
        float length = sqrtf(normal[0] * normal[0] + normal[1] * normal[1] + normal[2] * normal[2]);
        float point[3], ion[3], sum = 0;
        for (int k = 0; k < 3; k++) {
            point[k] = vertices[i][k] + projection * (normal[k] / length);
            ion[k] = vertices[i][k] + ION_RADIUS * (normal[k] / length);
        }

#pragma omp simd reduction(+ : sum)
        for (int j = 0; j < m; j++) {
            float d = distance(point, atoms[j]), d_ion = distance(ion, atoms[j]), salt = 0, unit;
            if (salinity > 0)
                salt = g * ((1 + ALPHA) / d_ion * (1 / (1 + kappa * d_ion) - 1)
                          + ALPHA * (1 - beta) / r_ion * (1 - 1 / (1 + kappa * r_ion)));

            if (projection <= 0)
                unit = 1 / (INSIDE * d) + salt
                     - (1 / INSIDE - 1 / OUTSIDE) / (1 + ALPHA * beta) * a
                       / sqrtf(0.75f * a * a * (a * a - r * r) + a * a * d * d);
            else if (projection <= ION_RADIUS)
                unit = g * ((1 + ALPHA) / d - ALPHA * (1 - beta) / r) + salt;
            else
                unit = g * ((1 + ALPHA) * expf(-kappa * (d - d_ion)) / (d * (1 + kappa * d_ion))
                          - ALPHA * (1 - beta) * expf(-kappa * (r - r_ion)) / (r * (1 + kappa * r_ion)));
            sum += COULOMB * atoms[j][CHARGE] * unit;
        }
        phi[i] = sum;
    }
    return radius;
}
