/* The functions of the library's header. Nothing else is exported. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "grid.h"
#pragma GCC visibility push(default)
#include "../NAME_mpi.h"
#pragma GCC visibility pop
/* The generated part: LM_WIDEST, the parts' variants, and the scalars. */
#include "design.h"

extern const lm_driver lm_program;

struct NAME_grid {
    lm_grid *grid;
    void *scalars[LM_SCALAR_COUNT + 1];
    long double values[LM_SCALAR_COUNT + 1];
};

void lm_starve(long long bytes)
{
    fprintf(stderr, "NAME: %lld bytes of memory could not be had\n", bytes);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

NAME_grid *NAME_open(MPI_Comm comm LM_PARAMETERS)
{
    NAME_grid *own = calloc(1, sizeof *own);
    if (!own)
        lm_starve(sizeof *own);
    for (int at = 0; at < LM_SCALAR_COUNT; at++)
        own->scalars[at] = &own->values[at];
    LM_KEEP_SCALARS(own->scalars);
    if ((own->grid = lm_open(&lm_program, comm, own->scalars, lm_threads())))
        return own;
    free(own);
    return NULL;
}

NAME_part NAME_array(NAME_grid *own, const char *name)
{
    const lm_grid *grid = own->grid;
    for (const lm_array *array = grid->arrays; array < grid->arrays + lm_program.arrays; array++) {
        const lm_shape *shape = &array->shape;
        const lm_rows rows = lm_rows_of(grid, array, grid->rank);
        if (shape->is_argument && !strcmp(shape->name, name))
            return (NAME_part){array->own.data, rows.first,       rows.end,     shape->planes,
                               shape->rows,     shape->row_bytes, shape->bytes, shape->is_split};
    }
    return (NAME_part){0};
}

void NAME_run(NAME_grid *own)
{
    lm_drive(own->grid, own->scalars);
}

void NAME_close(NAME_grid *own)
{
    if (own)
        lm_close(own->grid);
    free(own);
}
