#include "simple.cuh"

struct Gas { float u[5], velocity[3], speed, pressure, sound; };

__device__ Gas gas_of(float density, float mx, float my, float mz, float energy)
{
    const float vx = mx / density, vy = my / density, vz = mz / density, squared = vx * vx + vy * vy + vz * vz;
    const float pressure = (1.4f - 1) * (energy - 0.5f * density * squared);
    return {{density, mx, my, mz, energy}, {vx, vy, vz}, sqrtf(squared), pressure, sqrtf(1.4f * pressure / density)};
}

__device__ Gas gas_in(int n, const float *state, int e)
{
    return gas_of(state[e], state[n + e], state[2 * n + e], state[3 * n + e], state[4 * n + e]);
}

__device__ float dot3(const float *a, const float *b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

__device__ void add_half_flux(const Gas &gas, const float *normal, float *sum)
{
    const float through = dot3(gas.velocity, normal);
    sum[0] += 0.5f * dot3(gas.u + 1, normal);
    for (int k = 0; k < 3; k++)
        sum[1 + k] += 0.5f * (gas.u[1 + k] * through + gas.pressure * normal[k]);
    sum[4] += 0.5f * (gas.u[4] + gas.pressure) * through;
}

__global__ void step_factor(int n, const float *volume, const float *state, float *step)
{
    CELL(e, n);
    const Gas gas = gas_in(n, state, e);
    step[e] = 0.5f / (sqrtf(volume[e]) * (gas.speed + gas.sound));
}

__global__ void fluxes(int n, const int *neighbour, const float *normal, const float *state, float *flux)
{
    CELL(e, n);
    const Gas own = gas_in(n, state, e);
    float sum[5] = {};
#pragma unroll
    for (int f = 0; f < 4; f++) {
        const float *from = normal + 12 * e + 3 * f, face[3] = {from[0], from[1], from[2]};
        const int b = neighbour[4 * e + f];
        if (b >= 0) {
            const Gas other = gas_in(n, state, b);
            const float viscosity = 0.1f * sqrtf(dot3(face, face)) * (own.speed + other.speed + own.sound + other.sound);
            for (int v = 0; v < 5; v++)
                sum[v] -= viscosity * (own.u[v] - other.u[v]);
            add_half_flux(own, face, sum);
            add_half_flux(other, face, sum);
        } else if (b == -1) {
            for (int k = 0; k < 3; k++)
                sum[1 + k] += own.pressure * face[k];
        } else {
            add_half_flux(own, face, sum);
            add_half_flux(gas_of(1.4f, 1.68f, 0, 0, 3.508f), face, sum);
        }
    }
    for (int v = 0; v < 5; v++)
        flux[v * n + e] = sum[v];
}

__global__ void time_step(int n, int stage, const float *__restrict__ step, const float *__restrict__ flux,
                          const float *__restrict__ old, float *__restrict__ state)
{
    CELL(e, n);
    const float factor = step[e] / (4 - stage);
    for (int v = 0; v < 5; v++)
        state[v * n + e] = old[v * n + e] + factor * flux[v * n + e];
}

extern "C" void cfd(int n, int steps, const float *volume, const int *neighbour, const float *normal, float *state)
{
    SCRATCH(float, old, 5 * n); SCRATCH(float, flux, 5 * n); SCRATCH(float, step, n);
    for (int t = 0; t < steps; t++) {
        copy(old, state, 5 * n);
        step_factor<<<blocks(n), BLOCK>>>(n, volume, state, step);
        for (int stage = 0; stage < 3; stage++) {
            fluxes<<<blocks(n), BLOCK>>>(n, neighbour, normal, state, flux);
            time_step<<<blocks(n), BLOCK>>>(n, stage, step, flux, old, state);
        }
    }
}
