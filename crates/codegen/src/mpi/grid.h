/* One rank's share of a grid. Every array has addresses for all its rows, and memory only behind those that are held. */
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include "driver.h"

typedef struct lm_rows {
    long long first, end;
} lm_rows;

typedef struct lm_copy {
    char *mapping, *data;
    size_t mapped;
    lm_rows held;
} lm_copy;

typedef struct lm_array {
    lm_shape shape;
    /* The array itself, and those in which a cascade works on its low and its high end. */
    lm_copy own, ends[2];
    /* So many rows of its neighbours are up to date here, and whether that goes round a ring. */
    long long fresh;
    bool is_fresh_round;
} lm_array;

struct lm_grid {
    const lm_driver *driver;
    MPI_Comm comm;
    /* Only the first `busy` ranks own rows. */
    int rank, busy, threads;
    long long rows;
    lm_rows own;
    lm_array *arrays;
    MPI_Request *requests;
    int pending;
};

/* Null if the code does not hold for these scalars. */
lm_grid *lm_open(const lm_driver *driver, MPI_Comm comm, void *const *scalars, int threads);
/* Runs the kernel. Each rank's own rows, and every array that is not split, must be filled. */
void lm_drive(lm_grid *grid, void *const *scalars);
void lm_close(lm_grid *grid);

/* The rows of `array` that `rank` owns. */
lm_rows lm_rows_of(const lm_grid *grid, const lm_array *array, int rank);
/* Where the bytes of those `rows` in one plane begin, and how many they are. */
long long lm_stretch(const lm_array *array, lm_rows rows, long long plane, long long *start);
/* Puts memory behind `rows` of a copy. */
void lm_hold(const lm_array *array, lm_copy *copy, lm_rows rows);
void lm_copy_rows(const lm_array *array, char *to, const char *from, lm_rows rows);
/* Those of `rows` that the array has. */
lm_rows lm_clipped(const lm_array *array, lm_rows rows);
/* The caller frees it. */
MPI_Datatype lm_rows_type(const lm_array *array, lm_rows rows);

/* The program supplies this. It ends all ranks, for want of so many bytes. */
__attribute__((noreturn)) void lm_starve(long long bytes);
