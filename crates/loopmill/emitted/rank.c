/* One rank of the check, and an example of the library's use: it reads its own rows, runs, and writes them. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../NAME_mpi.h"

struct array {
    const char *name, *file;
    int element_bytes;
    bool is_float, is_decided;
};

#include "case.h"

static void move_rows(NAME_part part, const char *path, bool writes)
{
    const int file = open(path, writes ? O_WRONLY | O_CREAT : O_RDONLY, 0644);
    for (long long plane = 0; file >= 0 && plane < part.planes; plane++) {
        long long start = (plane * part.rows + part.first) * part.row_bytes;
        const long long rows_end = start + (part.end - part.first) * part.row_bytes;
        for (const long long end = rows_end < part.bytes ? rows_end : part.bytes; start < end;) {
            char *data = (char *)part.data + start;
            const ssize_t moved = writes ? pwrite(file, data, end - start, start) : pread(file, data, end - start, start);
            if (moved <= 0)
                perror(path), MPI_Abort(MPI_COMM_WORLD, 1);
            start += moved;
        }
    }
    if (file < 0 || close(file))
        perror(path), MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int count, char **words)
{
    int level, rank;
    MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    NAME_grid *grid = NAME_open(MPI_COMM_WORLD@ARGUMENTS@);
    if (!grid)
        fprintf(stderr, "%s does not pass the guards\n", TITLE), MPI_Abort(MPI_COMM_WORLD, 1);
    for (int at = 0; at < ARRAY_COUNT; at++)
        move_rows(NAME_array(grid, ARRAYS[at].name), ARRAYS[at].file, false);
    NAME_run(grid);
    for (int at = 0; at < ARRAY_COUNT; at++) {
        const NAME_part part = NAME_array(grid, ARRAYS[at].name);
        char path[32];
        snprintf(path, sizeof path, "build/%d.out", at);
        if (part.is_split || rank == 0)
            move_rows(part, path, true);
    }
    NAME_close(grid);
    MPI_Finalize();
}
