/* What a generated driver and the grid know of each other. */
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct lm_grid lm_grid;

/* An array is so many planes of so many rows. One that is not split is a single row. */
typedef struct lm_shape {
    const char *name;
    bool is_argument, is_split;
    /* The last row may be partial, so `bytes` may be less than the product. */
    long long planes, rows, row_bytes, bytes;
} lm_shape;

typedef struct lm_use {
    int array;
    long long halo;
    /* Live: a step reads what an earlier step wrote. */
    bool is_written, is_live;
} lm_use;

/* An array with a partial result for each step, and the function that MPI combines them with. */
typedef struct lm_total {
    int array, element_bytes;
    void (*combine)(void *earlier, void *later, int *count, void *type);
} lm_total;

/* Nests that one exchange serves. Its lists end with an array of -1. */
typedef struct lm_segment {
    /* Its first four scalars are the first row and the end, and the same for the rows that count in its totals. */
    void (*part)(void *const *scalars, void *const *arrays, int threads);
    const lm_use *uses;
    const lm_total *totals;
    /* Of a cascade: the rows by which one step carries a change. */
    long long reach;
    bool is_cascade, is_ring, is_ordered;
} lm_segment;

typedef struct lm_driver {
    int arrays;
    long long least_rows;
    /* False if the code does not hold for these scalars. */
    bool (*describe)(void *const *scalars, lm_shape *shapes);
    void (*drive)(lm_grid *grid, void *const *scalars, void *const *arrays, long long thinnest);
} lm_driver;

/* Gives every rank the row, unless the array lacks it. */
void lm_fetch(lm_grid *grid, int array, long long row);
void lm_run_segment(lm_grid *grid, const lm_segment *segment, void **scalars, long long steps);
