// args: n=97047 stage=0
// One of the three Runge-Kutta stages.
#include "gas.h"

void cfd_time_step(int n, int stage, const float step[n], const float flux[VARIABLES][n],
                   const float old[VARIABLES][n], float state[VARIABLES][n])
{
    for (int e = 0; e < n; e++) {
        float factor = step[e] / (4 - stage);
        for (int v = 0; v < VARIABLES; v++)
            state[v][e] = old[v][e] + factor * flux[v][e];
    }
}
