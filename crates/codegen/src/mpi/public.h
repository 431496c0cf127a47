/* NAME, with its grid split over the ranks of MPI. Every rank makes the same calls, with the same scalars. */
#ifndef LOOPMILL_NAME_MPI_H
#define LOOPMILL_NAME_MPI_H
#include <mpi.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct NAME_grid NAME_grid;

/* One rank's part of an array. Subscript `data` as if it were the whole array, but touch only the rows from `first` up
   to `end`: the others have no memory. An array that is not split is a single row, which every rank fills alike.

   Row r of plane p begins (p * rows + r) * row_bytes into the array, which has `bytes` in all.
@ARRAYS@ */
typedef struct NAME_part {
    void *data;
    long long first, end;
    long long planes, rows, row_bytes, bytes;
    bool is_split;
} NAME_part;

/* Makes this rank's parts, filled with zeros. Null if the code does not hold for these scalars. */
NAME_grid *NAME_open(MPI_Comm comm@SCALARS@);
/* Of the array with this name; all zeros if there is none. */
NAME_part NAME_array(NAME_grid *grid, const char *name);
/* Does what the C does, and leaves each rank its part of the results. It may be called again. */
void NAME_run(NAME_grid *grid);
void NAME_close(NAME_grid *grid);

#ifdef __cplusplus
}
#endif
#endif
