/* Calls the library of a card. */
#include "../host/card.h"

static void call_ours(const char *file, const char *device, struct run *run)
{
    int status = lm_load(file && *file ? file : NULL, device);
    if (status)
        fail(status, lm_message());
    CARD(on_error)(fail);
    lm_expect(LENGTHS);
    loopmill_reference(SCALARS, (void **)run->arrays, LENGTHS);
    snprintf(run->words, sizeof run->words, "on %s: %s took %.3g s", lm_device(), TITLE, CARD(seconds)());
}
