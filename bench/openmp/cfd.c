// The suite's cfd. Its copy is a loop, so that it is shared too.
#include <math.h>
#include <stdlib.h>

#define GAMMA 1.4f
enum { DENSITY, MOMENTUM, ENERGY = MOMENTUM + 3, VARIABLES };

struct gas {
    float u[VARIABLES], velocity[3], speed, pressure, sound;
};

static struct gas gas_of(float density, float mx, float my, float mz, float energy)
{
    float vx = mx / density, vy = my / density, vz = mz / density;
    float speed_squared = vx * vx + vy * vy + vz * vz;
    float pressure = (GAMMA - 1) * (energy - 0.5f * density * speed_squared);
    return (struct gas){
        {density, mx, my, mz, energy}, {vx, vy, vz}, sqrtf(speed_squared), pressure, sqrtf(GAMMA * pressure / density),
    };
}

static struct gas gas_in(int n, const float state[VARIABLES][n], int e)
{
    return gas_of(state[0][e], state[1][e], state[2][e], state[3][e], state[4][e]);
}

#define SMOOTHING 0.2f
enum { WALL = -1, FAR_FIELD = -2 };

static float dot3(const float a[3], const float b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void add_half_flux(const struct gas *gas, const float normal[3], float sum[VARIABLES])
{
    float through = dot3(gas->velocity, normal);
    sum[DENSITY] += 0.5f * dot3(&gas->u[MOMENTUM], normal);
    for (int k = 0; k < 3; k++)
        sum[MOMENTUM + k] += 0.5f * (gas->u[MOMENTUM + k] * through + gas->pressure * normal[k]);
    sum[ENERGY] += 0.5f * (gas->u[ENERGY] + gas->pressure) * through;
}

static void cfd_flux(int n, const int neighbour[n][4], const float normal[n][4][3],
                     const float state[VARIABLES][n], float flux[VARIABLES][n])
{
    const struct gas far = gas_of(1.4f, 1.68f, 0, 0, 3.508f);

#pragma omp parallel for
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

static void cfd_step_factor(int n, const float volume[n], const float state[VARIABLES][n], float step[n])
{
#pragma omp parallel for simd
    for (int e = 0; e < n; e++) {
        struct gas gas = gas_in(n, state, e);
        step[e] = 0.5f / (sqrtf(volume[e]) * (gas.speed + gas.sound));
    }
}

static void cfd_time_step(int n, int stage, const float step[n], const float flux[VARIABLES][n],
                          const float old[VARIABLES][n], float state[VARIABLES][n])
{
#pragma omp parallel for simd
    for (int e = 0; e < n; e++) {
        float factor = step[e] / (4 - stage);
        for (int v = 0; v < VARIABLES; v++)
            state[v][e] = old[v][e] + factor * flux[v][e];
    }
}

void cfd(int n, int steps, const float volume[n], const int neighbour[n][4], const float normal[n][4][3],
         float state[VARIABLES][n])
{
    float (*old)[n] = malloc(VARIABLES * sizeof *old);
    float (*flux)[n] = malloc(VARIABLES * sizeof *flux);
    float *step = malloc(n * sizeof *step);

    for (int t = 0; t < steps; t++) {
#pragma omp parallel for simd
        for (int e = 0; e < n; e++)
            for (int v = 0; v < VARIABLES; v++)
                old[v][e] = state[v][e];
        cfd_step_factor(n, volume, state, step);
        for (int stage = 0; stage < 3; stage++) {
            cfd_flux(n, neighbour, normal, state, flux);
            cfd_time_step(n, stage, step, flux, old, state);
        }
    }

    free(old);
    free(flux);
    free(step);
}
