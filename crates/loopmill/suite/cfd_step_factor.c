// args: n=97047
// Each element's local time step.
#include "gas.h"

void cfd_step_factor(int n, const float volume[n], const float state[VARIABLES][n], float step[n])
{
    for (int e = 0; e < n; e++) {
        struct gas gas = gas_in(n, state, e);
        step[e] = 0.5f / (sqrtf(volume[e]) * (gas.speed + gas.sound));
    }
}
