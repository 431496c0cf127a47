/* Who owns which rows, and the memory behind them. */
#define _DEFAULT_SOURCE
#include "grid.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Vector code may read a little past a row. */
#define SLACK 4096
/* Past either end there are addresses for a plane and so many rows, for a ring and for the rim of a clamped edge. */
#define SPARE_ROWS 32
/* Each held stretch is a mapping of its own, and a process has only some thousands. */
#define MOST_PLANES 256

static void *allocated(size_t count, size_t bytes)
{
    void *memory = calloc(count + 1, bytes);
    if (!memory)
        lm_starve(count * bytes);
    return memory;
}

lm_rows lm_clipped(const lm_array *array, lm_rows rows)
{
    const long long first = rows.first < 0 ? 0 : rows.first, all = array->shape.rows;
    const long long end = rows.end < all ? rows.end : all;
    return first < end ? (lm_rows){first, end} : (lm_rows){0, 0};
}

static lm_rows share(const lm_grid *grid, int rank)
{
    const long long each = grid->rows / grid->busy, spare = grid->rows % grid->busy;
    const long long first = rank * each + (rank < spare ? rank : spare);
    return rank < grid->busy ? (lm_rows){first, first + each + (rank < spare)} : (lm_rows){0, 0};
}

lm_rows lm_rows_of(const lm_grid *grid, const lm_array *array, int rank)
{
    return lm_clipped(array, array->shape.is_split ? share(grid, rank) : (lm_rows){0, 1});
}

long long lm_stretch(const lm_array *array, lm_rows rows, long long plane, long long *start)
{
    const lm_shape *shape = &array->shape;
    const long long end = (plane * shape->rows + rows.end) * shape->row_bytes;
    *start = (plane * shape->rows + rows.first) * shape->row_bytes;
    return end < shape->bytes ? end - *start : *start < shape->bytes ? shape->bytes - *start : 0;
}

static void reserve(const lm_array *array, lm_copy *copy)
{
    static unsigned made;
    const lm_shape *shape = &array->shape;
    const size_t plane = shape->rows * shape->row_bytes, margin = (shape->is_split ? plane + SPARE_ROWS * shape->row_bytes : 0) + 2 * SLACK;
    /* Equal subscripts of different arrays then fall into different cache sets. */
    const size_t skew = __atomic_fetch_add(&made, 1, __ATOMIC_RELAXED) * (size_t)(2048 + 5 * 4096 + 3 * 64) % (128 << 10);
    const size_t page = sysconf(_SC_PAGESIZE), before = (margin + page - 1) / page * page + skew;
    copy->mapped = before + shape->planes * plane + margin + page;
    copy->mapping = mmap(NULL, copy->mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (copy->mapping == MAP_FAILED)
        lm_starve(copy->mapped);
    copy->data = copy->mapping + before;
#ifdef MADV_HUGEPAGE
    if (shape->planes <= MOST_PLANES)
        madvise(copy->mapping, copy->mapped, MADV_HUGEPAGE);
#endif
}

static void open_pages(char *first, char *end)
{
    const uintptr_t start = (uintptr_t)(first - SLACK) / sysconf(_SC_PAGESIZE) * sysconf(_SC_PAGESIZE);
    if (mprotect((void *)start, (uintptr_t)end + SLACK - start, PROT_READ | PROT_WRITE))
        lm_starve(end - first);
}

void lm_hold(const lm_array *array, lm_copy *copy, lm_rows rows)
{
    const lm_shape *shape = &array->shape;
    if (!copy->mapping)
        reserve(array, copy);
    const long long spare = shape->rows + SPARE_ROWS;
    rows.first = rows.first < -spare ? -spare : rows.first;
    rows.end = rows.end > shape->rows + spare ? shape->rows + spare : rows.end;
    if (rows.first >= rows.end || (copy->held.first <= rows.first && rows.end <= copy->held.end))
        return;
    const long long together = shape->planes > MOST_PLANES ? shape->planes : 1;
    for (long long plane = 0; plane < shape->planes; plane += together)
        open_pages(copy->data + (plane * shape->rows + rows.first) * shape->row_bytes,
                   copy->data + ((plane + together - 1) * shape->rows + rows.end) * shape->row_bytes);
    if (rows.end - rows.first > copy->held.end - copy->held.first)
        copy->held = rows;
}

void lm_copy_rows(const lm_array *array, char *to, const char *from, lm_rows rows)
{
    for (long long plane = 0, start; plane < array->shape.planes; plane++) {
        const long long bytes = lm_stretch(array, rows, plane, &start);
        if (bytes > 0)
            memcpy(to + start, from + start, bytes);
    }
}

/* Of any length, though MPI counts in `int`. */
static MPI_Datatype bytes_type(long long bytes)
{
    const int piece = 1 << 30;
    MPI_Datatype types[2] = {MPI_BYTE, MPI_BYTE}, type;
    MPI_Type_contiguous(piece, MPI_BYTE, &types[0]);
    const int counts[2] = {bytes / piece, bytes % piece};
    MPI_Type_create_struct(2, counts, (MPI_Aint[]){0, bytes - counts[1]}, types, &type);
    MPI_Type_free(&types[0]);
    return type;
}

MPI_Datatype lm_rows_type(const lm_array *array, lm_rows rows)
{
    const lm_shape *shape = &array->shape;
    long long start;
    MPI_Datatype stretch = bytes_type(lm_stretch(array, rows, 0, &start)), type;
    MPI_Type_create_hvector(shape->planes, 1, shape->rows * shape->row_bytes, stretch, &type);
    MPI_Type_free(&stretch);
    MPI_Type_commit(&type);
    return type;
}

lm_grid *lm_open(const lm_driver *driver, MPI_Comm comm, void *const *scalars, int threads)
{
    lm_shape *shapes = allocated(driver->arrays, sizeof *shapes);
    bool suits = driver->describe(scalars, shapes);
    for (int at = 0; at < driver->arrays; at++)
        suits &= shapes[at].planes <= INT_MAX;
    lm_grid *grid = suits ? allocated(1, sizeof *grid) : NULL;
    if (grid) {
        *grid = (lm_grid){.driver = driver, .threads = threads};
        grid->arrays = allocated(driver->arrays, sizeof *grid->arrays);
        grid->requests = allocated(4 * driver->arrays, sizeof *grid->requests);
        for (int at = 0; at < driver->arrays; at++) {
            grid->arrays[at].shape = shapes[at];
            if (shapes[at].is_split && shapes[at].rows > grid->rows)
                grid->rows = shapes[at].rows;
        }
        /* Our messages then never meet the program's, and no failure goes unnoticed. */
        MPI_Comm_dup(comm, &grid->comm);
        MPI_Comm_set_errhandler(grid->comm, MPI_ERRORS_ARE_FATAL);
        MPI_Comm_rank(grid->comm, &grid->rank);
        MPI_Comm_size(grid->comm, &grid->busy);
        if (grid->busy > grid->rows / driver->least_rows)
            grid->busy = grid->rows < driver->least_rows ? 1 : grid->rows / driver->least_rows;
        grid->own = share(grid, grid->rank);
        for (lm_array *array = grid->arrays; array < grid->arrays + driver->arrays; array++)
            lm_hold(array, &array->own, lm_rows_of(grid, array, grid->rank));
    }
    free(shapes);
    return grid;
}

void lm_drive(lm_grid *grid, void *const *scalars)
{
    void *data[grid->driver->arrays + 1];
    for (int at = 0; at < grid->driver->arrays; at++) {
        data[at] = grid->arrays[at].own.data;
        grid->arrays[at].fresh = 0;
    }
    grid->driver->drive(grid, scalars, data, grid->rows / grid->busy);
}

void lm_fetch(lm_grid *grid, int at, long long row)
{
    lm_array *array = &grid->arrays[at];
    if (row < 0 || row >= array->shape.rows)
        return;
    int owner = 0;
    while (share(grid, owner).end <= row)
        owner++;
    lm_hold(array, &array->own, (lm_rows){row, row + 1});
    MPI_Datatype type = lm_rows_type(array, (lm_rows){row, row + 1});
    MPI_Bcast(array->own.data + row * array->shape.row_bytes, 1, type, owner, grid->comm);
    MPI_Type_free(&type);
}

void lm_close(lm_grid *grid)
{
    for (lm_array *array = grid->arrays; array < grid->arrays + grid->driver->arrays; array++) {
        const lm_copy copies[] = {array->own, array->ends[0], array->ends[1]};
        for (int at = 0; at < 3; at++)
            if (copies[at].mapping)
                munmap(copies[at].mapping, copies[at].mapped);
    }
    MPI_Comm_free(&grid->comm);
    free(grid->requests);
    free(grid->arrays);
    free(grid);
}
