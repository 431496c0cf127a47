/* Runs the library's function and the original C on the inputs in the folder `inputs`, and compares every array.
       check [FILE [DEVICE]]
   Status 3 is a difference, 4 a missing device or file, and 5 a difference that rounding may have decided. */
#include <dlfcn.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REFUSED = 1, DIFFERS = 3, MISSING = 4, PARTS = 5 };

struct array {
    const char *name, *file;
    int element_bytes;
    /* It is decided if it hangs on an arg-min, a stopping test or the like. */
    bool is_float, is_decided;
};

#include "case.h"

typedef double harness(void *const *scalars, void *const *arrays, const long long *lengths);
harness loopmill_reference;

/* Each run has a process of its own, so that neither a crash nor a driver's state reaches the others. */
struct run {
    char *arrays[ARRAY_COUNT + 1];
    char words[1024];
};

/* It ends at a page that cannot be touched. */
static void *shared(size_t bytes)
{
    const size_t page = sysconf(_SC_PAGESIZE), room = (bytes / page + 1) * page;
    char *memory = mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory + room, page, PROT_NONE))
        perror("cannot hold the arrays"), exit(REFUSED);
    return memory + room - bytes;
}

static void fail(int status, const char *message)
{
    fprintf(stderr, "%s\n", message);
    fflush(NULL);
    _exit(status);
}

static void call_original(const char *path, struct run *run)
{
    /* A harness of OpenCL C needs PoCL, which this would hide. */
    const char *vendors = getenv("OCL_ICD_VENDORS");
    if (vendors && strstr(vendors, "libintelocl_emu"))
        unsetenv("OCL_ICD_VENDORS");
    void *library = dlopen(path, RTLD_LAZY);
    harness *original = library ? (harness *)dlsym(library, "loopmill_reference") : NULL;
    if (!original)
        fail(REFUSED, dlerror());
    const char *(*prepare)(void) = (const char *(*)(void))dlsym(library, "loopmill_prepare");
    const char *log = prepare ? prepare() : NULL;
    if (log)
        fail(MISSING, *log ? log : "PoCL, which runs the OpenCL kernels as they are written, is missing");
    original(SCALARS, (void **)run->arrays, LENGTHS);
}

#include "ours.h"

/* Of the harness at `original`, or else of ours. */
static struct run *perform(const char *original, const char *file, const char *device)
{
    struct run *run = shared(sizeof *run);
    for (int at = 0; at < ARRAY_COUNT; at++) {
        size_t bytes = LENGTHS[at] * ARRAYS[at].element_bytes;
        FILE *input = fopen(ARRAYS[at].file, "rb");
        if (!input || fread(run->arrays[at] = shared(bytes), 1, bytes, input) != bytes)
            fprintf(stderr, "cannot read %zu bytes from %s\n", bytes, ARRAYS[at].file), exit(REFUSED);
        fclose(input);
    }
    int ended;
    pid_t child = fork();
    if (child == 0) {
        original ? call_original(original, run) : call_ours(file, device, run);
        fflush(NULL);
        _exit(0);
    }
    if (child < 0 || waitpid(child, &ended, 0) < 0)
        perror("cannot start a run"), exit(REFUSED);
    if (WIFSIGNALED(ended))
        fprintf(stderr, "%s was stopped: %s\n", original ? "the C" : "the kernel", strsignal(WTERMSIG(ended))), exit(REFUSED);
    if (WEXITSTATUS(ended))
        exit(WEXITSTATUS(ended));
    return run;
}

static double number(const struct run *run, int array, long long at)
{
    return ARRAYS[array].element_bytes == sizeof(float) ? ((float *)run->arrays[array])[at] : ((double *)run->arrays[array])[at];
}

/* The same bits, or any two NaNs. */
static bool is_same(const struct run *a, const struct run *b, int array, long long at)
{
    int bytes = ARRAYS[array].element_bytes;
    return !memcmp(a->arrays[array] + at * bytes, b->arrays[array] + at * bytes, bytes) ||
           (ARRAYS[array].is_float && isnan(number(a, array, at)) && isnan(number(b, array, at)));
}

static long long first_difference(const struct run *ours, const struct run *plain, int array, bool any_zero)
{
    for (long long at = 0; at < LENGTHS[array]; at++)
        if (!is_same(ours, plain, array, at) && !(any_zero && number(ours, array, at) == 0 && number(plain, array, at) == 0))
            return at;
    return -1;
}

/* Where only the run in higher precision overflows, the plain C is the best that is known. */
static double truth(const struct run *plain, const struct run *wide, int array, long long at)
{
    return isfinite(number(wide, array, at)) ? number(wide, array, at) : number(plain, array, at);
}

/* The first float whose error is over 4 times the plain C's largest, plus 4 ulps of the largest value. */
static long long first_excess(const struct run *ours, const struct run *plain, const struct run *wide, int array, bool *is_loose)
{
    double largest = 0, own_error = 0;
    for (long long at = 0; at < LENGTHS[array]; at++) {
        double size = fabs(truth(plain, wide, array, at)), error = fabs(number(plain, array, at) - truth(plain, wide, array, at));
        largest = isfinite(size) ? fmax(largest, size) : largest;
        own_error = isfinite(error) ? fmax(own_error, error) : own_error;
    }
    bool is_narrow = ARRAYS[array].element_bytes == sizeof(float);
    double ulp = largest > 0 ? ldexp(is_narrow ? FLT_EPSILON : DBL_EPSILON, ilogb(largest)) : 0;
    double allowed = fmin(4 * own_error + 4 * fmax(ulp, is_narrow ? 0x1p-149 : 0x1p-1074), DBL_MAX);
    *is_loose = own_error > largest / 64;
    for (long long at = 0; at < LENGTHS[array]; at++)
        if (!(fabs(number(ours, array, at) - truth(plain, wide, array, at)) <= allowed) && !is_same(ours, plain, array, at) &&
            !is_same(ours, wide, array, at))
            return at;
    return -1;
}

static void complain(const struct run *ours, const struct run *plain, int array, long long at)
{
    fprintf(stderr, "%s differs from the C's at element %lld", ARRAYS[array].name, at);
    if (ARRAYS[array].is_float)
        fprintf(stderr, ": %.17g, not %.17g", number(ours, array, at), number(plain, array, at));
    fprintf(stderr, "\n");
}

int main(int count, char **given)
{
    const struct run *ours = perform(NULL, count > 1 ? given[1] : NULL, count > 2 ? given[2] : NULL);
    const struct run *plain = perform("build/reference.so", NULL, NULL), *wide = NULL;
    bool is_identical = true;
    int status = 0;
    for (int array = 0; array < ARRAY_COUNT; array++) {
        long long at = first_difference(ours, plain, array, false);
        bool is_loose = false;
        is_identical &= at < 0;
        if (at >= 0 && ARRAYS[array].is_float && NEEDS_BITS) {
            at = first_difference(ours, plain, array, HAS_FMIN_OR_FMAX);
        } else if (at >= 0 && ARRAYS[array].is_float && (at = first_excess(ours, plain, plain, array, &is_loose)) >= 0) {
            wide = wide ? wide : perform("build/wide.so", NULL, NULL);
            long long excess = first_excess(ours, plain, wide, array, &is_loose);
            /* Where the plain C is itself far off, a wrong result would keep the rule too. */
            is_loose &= excess < 0 && !IS_EXACT;
            at = is_loose ? at : excess;
        }
        if (at < 0)
            continue;
        complain(ours, plain, array, at);
        bool has_overflowed = ARRAYS[array].is_float && !isfinite(number(ours, array, at)) && isfinite(number(plain, array, at));
        if (IS_EXACT || (has_overflowed && !is_loose) || !(is_loose || ARRAYS[array].is_decided))
            return DIFFERS;
        status = PARTS;
    }
    if (status)
        fprintf(stderr, "rounding may have decided that, so the same plan under --exact has the last word\n");
    else
        printf("%s the C, %s\n", is_identical ? "identical to" : "close to", ours->words);
    return status;
}
