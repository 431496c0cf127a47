/* Starts the ranks of rank.c, and reads what they have written. */
static void call_ours(const char *file, const char *device, struct run *run)
{
    (void)file, (void)device;
    const int ended = system("rm -f build/*.out && $MPIRUN -n $RANKS build/rank");
    if (ended)
        fail(WIFEXITED(ended) && WEXITSTATUS(ended) == 127 ? MISSING : REFUSED, "the ranks did not finish");
    for (int at = 0; at < ARRAY_COUNT; at++) {
        char name[32];
        snprintf(name, sizeof name, "build/%d.out", at);
        const size_t bytes = LENGTHS[at] * ARRAYS[at].element_bytes;
        FILE *result = fopen(name, "rb");
        /* Past what the kernel touches of a bare pointer, the input stays. */
        if (!result || (fread(run->arrays[at], 1, bytes, result), ferror(result)))
            fail(REFUSED, "cannot read what the ranks wrote");
        fclose(result);
    }
    snprintf(run->words, sizeof run->words, "on %s ranks: %s", getenv("RANKS"), TITLE);
}
