/* Calls a CUDA library, and sees which of its schedules runs. */
static void call_ours(const char *file, const char *device, struct run *run)
{
    (void)file, (void)device;
    CUDA(on_error)(fail);
    for (int at = 0; at < ARRAY_COUNT; at++)
        CUDA(size)(run->arrays[at], LENGTHS[at] * ARRAYS[at].element_bytes);
    loopmill_reference(SCALARS, (void **)run->arrays, LENGTHS);
    if (strcmp(CUDA(schedule)(), "C"))
        snprintf(run->words, sizeof run->words, "in the schedule `%s`: %s", CUDA(schedule)(), TITLE);
    else
        snprintf(run->words, sizeof run->words, "in the fallback: %s does not suit the card's code", TITLE);
}
