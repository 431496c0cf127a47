/* Runs the CPU's code, with the widest vectors that this machine has. */
#include "machine.h"

typedef int lm_variant(void *const *scalars, void *const *arrays, const long long *rooms, int threads);
__attribute__((visibility("hidden"))) lm_variant LM_VARIANT(128), LM_VARIANT(256), LM_VARIANT(512);

static bool lm_tuned(void *const *scalars, void *const *arrays, const long long *rooms)
{
    return LM_BEST(LM_VARIANT)(scalars, arrays, rooms, lm_threads());
}
