/* Runs the stand-in and the original C on the inputs in the folder `inputs`, and then the C on what the stand-in saved.
   Status 3 is a difference. */
#include <dlfcn.h>
#include <float.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REFUSED = 1, DIFFERS = 3, MOST_AXES = 64 };

struct array {
    const char *name, *input, *saved;
    size_t bytes;
    int rank;
    long long shape[MOST_AXES];
};

#include "case.h"

typedef double harness(void *const *scalars, void *const *arrays, const long long *lengths);
typedef char *contents[ARRAY_COUNT + 1];

static char *zeros(int array)
{
    size_t bytes = LENGTHS[array] * ARRAYS[array].bytes + 1;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        perror("cannot hold the arrays"), exit(REFUSED);
    return memory;
}

static void read_inputs(contents arrays)
{
    for (int at = 0; at < ARRAY_COUNT; at++) {
        size_t bytes = LENGTHS[at] * ARRAYS[at].bytes;
        FILE *file = fopen(ARRAYS[at].input, "rb");
        if (!file || fread(arrays[at] = zeros(at), 1, bytes, file) != bytes)
            fprintf(stderr, "cannot read %zu bytes from %s\n", bytes, ARRAYS[at].input), exit(REFUSED);
        fclose(file);
    }
}

static void missing(const char *path)
{
    fprintf(stderr, "the stand-in has not saved %s whole, or in a shape that fits\n", path);
    exit(DIFFERS);
}

/* An .npy file, whose axes may be shorter than the input's. */
static char *read_saved(int at)
{
    const struct array *array = &ARRAYS[at];
    FILE *file = fopen(array->saved, "rb");
    char header[2048], *text, *elements = zeros(at);
    if (!file || fseek(file, 10, SEEK_SET) || !fgets(header, sizeof header, file) || !(text = strchr(header, '(')))
        missing(array->saved);
    long long shape[MOST_AXES], count = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        count *= shape[axis] = strtoll(text + 1, &text, 10);
        if (shape[axis] > array->shape[axis])
            missing(array->saved);
    }
    for (long long number = 0; number < count; number++) {
        long long index = 0, stride = 1, rest = number;
        for (int axis = array->rank - 1; axis >= 0; stride *= array->shape[axis], rest /= shape[axis--])
            index += rest % shape[axis] * stride;
        if (fread(elements + index * array->bytes, array->bytes, 1, file) != 1)
            missing(array->saved);
    }
    fclose(file);
    return elements;
}

/* In a process of its own, which ends as a program does. */
static void run(const char *path, contents arrays)
{
    int ended;
    pid_t child = fork();
    if (child == 0) {
        void *library = dlopen(path, RTLD_LAZY);
        harness *call = library ? (harness *)dlsym(library, "loopmill_reference") : NULL;
        if (!call)
            fprintf(stderr, "%s\n", dlerror()), exit(REFUSED);
        call(SCALARS, (void **)arrays, LENGTHS);
        exit(0);
    }
    if (child < 0 || waitpid(child, &ended, 0) < 0)
        perror("cannot start a run"), exit(REFUSED);
    if (WIFSIGNALED(ended))
        fprintf(stderr, "%s was stopped: %s\n", path, strsignal(WTERMSIG(ended)));
    if (ended)
        exit(REFUSED);
}

static bool is_same(contents a, contents b, int array, long long at)
{
    size_t bytes = ARRAYS[array].bytes, meant = bytes > 8 && LDBL_MANT_DIG == 64 ? 10 : bytes;
    return !memcmp(a[array] + at * bytes, b[array] + at * bytes, meant);
}

static void differs(const char *what, int array, long long at)
{
    fprintf(stderr, "%s differs from the C at element %lld of `%s`\n", what, at, ARRAYS[array].name);
    exit(DIFFERS);
}

int main(void)
{
    static contents inputs, plain, ours, saved, replayed, blank;
    read_inputs(inputs), read_inputs(plain), read_inputs(ours);
    run("build/original.so", plain);
    run("build/stand-in.so", ours);
    if (access("build/capture/times.toml", R_OK))
        missing("build/capture/times.toml");
    for (int array = 0; array < ARRAY_COUNT; array++)
        saved[array] = read_saved(array), replayed[array] = read_saved(array), blank[array] = zeros(array);
    run("build/original.so", replayed);
    for (int array = 0; array < ARRAY_COUNT; array++)
        for (long long at = 0; at < LENGTHS[array]; at++) {
            if (!is_same(ours, plain, array, at))
                differs("the stand-in's result", array, at);
            /* Behind a bare pointer, zeros stand for what the call never touches. */
            bool is_saved = is_same(saved, inputs, array, at);
            if (!is_saved && !is_same(saved, blank, array, at))
                differs("the saved input", array, at);
            if ((is_saved || !is_same(plain, inputs, array, at)) && !is_same(replayed, plain, array, at))
                differs("the replay's result", array, at);
        }
    printf("%s: the stand-in, and a replay of what it saved, are identical to the C\n", TITLE);
    return 0;
}
