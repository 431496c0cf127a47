// args: n=97047
// What flows into each tetrahedron through its four faces. A normal points inward, and is as long as its face's area.
#include "gas.h"

#define SMOOTHING 0.2f
enum { WALL = -1, FAR_FIELD = -2 };

static float dot3(const float a[3], const float b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// Half of what one side's gas carries through a face.
static void add_half_flux(const struct gas *gas, const float normal[3], float sum[VARIABLES])
{
    float through = dot3(gas->velocity, normal);
    sum[DENSITY] += 0.5f * dot3(&gas->u[MOMENTUM], normal);
    for (int k = 0; k < 3; k++)
        sum[MOMENTUM + k] += 0.5f * (gas->u[MOMENTUM + k] * through + gas->pressure * normal[k]);
    sum[ENERGY] += 0.5f * (gas->u[ENERGY] + gas->pressure) * through;
}

void cfd_flux(int n, const int neighbour[n][4], const float normal[n][4][3],
              const float state[VARIABLES][n], float flux[VARIABLES][n])
{
    const struct gas far = gas_of(1.4f, 1.68f, 0, 0, 3.508f);

    for (int e = 0; e < n; e++) {
        struct gas own = gas_in(n, state, e);
        float sum[VARIABLES] = {0};

        for (int f = 0; f < 4; f++) {
            const float *face = normal[e][f];
            int b = neighbour[e][f];
            if (b >= 0) {
                struct gas other = gas_in(n, state, b);
                float waves = own.speed + other.speed + own.sound + other.sound;
                float viscosity = SMOOTHING * 0.5f * sqrtf(dot3(face, face)) * waves;
                for (int v = 0; v < VARIABLES; v++)
                    sum[v] -= viscosity * (own.u[v] - other.u[v]);
                add_half_flux(&own, face, sum);
                add_half_flux(&other, face, sum);
            } else if (b == WALL) {
                for (int k = 0; k < 3; k++)
                    sum[MOMENTUM + k] += own.pressure * face[k];
            } else {
                add_half_flux(&own, face, sum);
                add_half_flux(&far, face, sum);
            }
        }

        for (int v = 0; v < VARIABLES; v++)
            flux[v][e] = sum[v];
    }
}
