// An ideal gas. A mesh's state is five arrays: density, three components of momentum, and energy.
#ifndef GAS_H
#define GAS_H
#include <math.h>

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
#endif
