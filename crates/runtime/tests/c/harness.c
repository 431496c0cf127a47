/* A harness around BODY, which the test defines, with the precision `real`. */
#include <signal.h>
#include <stdlib.h>

double loopmill_reference(void *const *scalars, void *const *arrays, const long long *lengths) {
    const int n = *(int *)scalars[0];
    float *a = arrays[0], *sum = arrays[1];
    int *at = arrays[2];
    BODY
    return 0.25;
}
