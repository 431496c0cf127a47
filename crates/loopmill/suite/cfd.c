// args: n=97047 steps=20
// The Euler equations on a mesh of tetrahedra, by finite volumes.
#include <stdlib.h>
#include <string.h>

#include "cfd_flux.c"
#include "cfd_step_factor.c"
#include "cfd_time_step.c"

void cfd(int n, int steps, const float volume[n], const int neighbour[n][4], const float normal[n][4][3],
         float state[VARIABLES][n])
{
    float (*old)[n] = malloc(VARIABLES * sizeof *old);
    float (*flux)[n] = malloc(VARIABLES * sizeof *flux);
    float *step = malloc(n * sizeof *step);

    for (int t = 0; t < steps; t++) {
        memcpy(old, state, VARIABLES * sizeof *old);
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
