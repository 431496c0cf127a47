/* One rank of `loopmill run --ranks`: it reads its own rows, runs, and writes them back.

   Usage: rank FOLDER THREADS RUNS WRITES LIBRARY..., the driver last. FOLDER has `scalars`, 16 bytes each, and a file
   for each argument array, by its number. Results go to `NUMBER.out`, and `done` says that all of them are there.
   `ticks` grows by a byte as each run begins and ends. */
#define _GNU_SOURCE
#include "grid.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define MOST_SCALARS 4096
/* A write of its own for each rank, where they share a file. */
#define NOTE(name, ...) dprintf(open(name, O_WRONLY | O_CREAT | O_APPEND, 0600), __VA_ARGS__)

__attribute__((noreturn)) static void stop(void)
{
    MPI_Abort(MPI_COMM_WORLD, 1);
    _exit(1);
}

__attribute__((noreturn)) static void fail(const char *why)
{
    NOTE("error", "%s\n", why);
    stop();
}

__attribute__((noreturn)) void lm_report(int site, long long detail)
{
    NOTE("fault", "%d %lld\n", site, detail);
    stop();
}

void lm_starve(long long bytes)
{
    lm_report(-1, bytes);
}

/* Reads or writes this rank's rows of the arguments. Of an array that all have, only the first rank writes. */
static void transfer(lm_grid *grid, bool writes)
{
    int number = 0;
    for (lm_array *array = grid->arrays; array < grid->arrays + grid->driver->arrays; array++) {
        if (!array->shape.is_argument)
            continue;
        char name[32];
        snprintf(name, sizeof name, writes ? "%d.out" : "%d", number++);
        if (writes && !array->shape.is_split && grid->rank > 0)
            continue;
        const int file = open(name, writes ? O_WRONLY | O_CREAT : O_RDONLY, 0600);
        for (long long plane = 0, start; file >= 0 && plane < array->shape.planes; plane++)
            for (long long left = lm_stretch(array, lm_rows_of(grid, array, grid->rank), plane, &start); left > 0;) {
                char *data = array->own.data + start;
                const ssize_t moved = writes ? pwrite(file, data, left, start) : pread(file, data, left, start);
                if (moved <= 0)
                    fail(moved ? strerror(errno) : "a file ends early");
                start += moved, left -= moved;
            }
        if (file < 0 || close(file))
            fail(strerror(errno));
    }
}

int main(int count, char **words)
{
    int level, ranks;
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    void *library = NULL;
    for (int at = 5; at < count; at++)
        if (!(library = dlopen(words[at], RTLD_NOW | RTLD_GLOBAL)))
            fail(dlerror());
    static long double values[MOST_SCALARS];
    static void *scalars[MOST_SCALARS];
    if (chdir(words[1]) || read(open("scalars", O_RDONLY), values, sizeof values) < 0)
        fail(strerror(errno));
    for (int at = 0; at < MOST_SCALARS; at++)
        scalars[at] = &values[at];
    const int threads = atoi(words[2]), runs = atoi(words[3]);
    lm_grid *grid = lm_open(dlsym(library, "lm_program"), MPI_COMM_WORLD, scalars, threads);
    if (!grid)
        fail("the code does not hold for these sizes");

    double best = INFINITY;
    for (int run = 0; run < runs; run++) {
        transfer(grid, false);
#pragma omp parallel num_threads(threads)
        __asm__ __volatile__("");
        MPI_Barrier(MPI_COMM_WORLD);
        if (grid->rank == 0)
            NOTE("ticks", ".");
        const double start = MPI_Wtime();
        lm_drive(grid, scalars);
        MPI_Barrier(MPI_COMM_WORLD);
        best = fmin(best, MPI_Wtime() - start);
        if (grid->rank == 0)
            NOTE("ticks", ".");
    }
    if (atoi(words[4]))
        transfer(grid, true);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    long long peak = usage.ru_maxrss * 1024LL;
    MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_LONG_LONG, MPI_MAX, MPI_COMM_WORLD);
    if (grid->rank == 0)
        NOTE("done", "%.9e %lld %d\n", best, peak, ranks);
    lm_close(grid);
    MPI_Finalize();
}
