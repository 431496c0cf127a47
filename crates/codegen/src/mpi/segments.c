/* Runs a segment on this rank's rows, while its halos travel. */
#include "grid.h"

/* Beyond any row: a loop at the grid's end may run past the arrays. */
#define FAR (1LL << 40)
#define EACH_USE(use, segment) for (const lm_use *use = (segment)->uses; use->array >= 0; use++)
#define EACH_TOTAL(total, segment) for (const lm_total *total = (segment)->totals; total->array >= 0; total++)

enum { LOW, HIGH, MIDDLE };
enum { RELAY_TAG = 2 };

typedef struct run {
    lm_grid *grid;
    const lm_segment *segment;
    void **scalars;
    /* The ranks at the low and the high end, or MPI_PROC_NULL. */
    int neighbours[2];
    /* The farthest that any array is read. Arrays that take turns are all touched that far. */
    long long halo;
} run;

/* From `outside` rows beyond one end of this rank's rows to `inside` rows within it. */
static lm_rows at_end(const run *run, int end, long long outside, long long inside)
{
    const lm_rows own = run->grid->own;
    return end == LOW ? (lm_rows){own.first - outside, own.first + inside} : (lm_rows){own.end - inside, own.end + outside};
}

/* This rank's rows, less so many at each end that has a neighbour. */
static lm_rows inner(const run *run, long long margin)
{
    const lm_rows own = run->grid->own;
    return (lm_rows){run->neighbours[LOW] == MPI_PROC_NULL ? -FAR : own.first + margin,
                     run->neighbours[HIGH] == MPI_PROC_NULL ? FAR : own.end - margin};
}

static lm_rows existing(const run *run, const lm_array *array, lm_rows rows)
{
    return run->segment->is_ring ? rows : lm_clipped(array, rows);
}

/* Starts to send `depth` rows at one end from `data`, and to receive as many into the rows `halo`. */
static void swap(const run *run, const lm_array *array, char *data, int end, long long depth, lm_rows halo)
{
    lm_grid *grid = run->grid;
    const lm_rows both[2] = {existing(run, array, halo), existing(run, array, at_end(run, end, 0, depth))};
    for (int sends = 0; sends < 2; sends++) {
        if (both[sends].first >= both[sends].end)
            continue;
        /* A ring has whole rows, which may lie past the array's end. */
        const lm_rows extent = run->segment->is_ring ? (lm_rows){0, depth} : both[sends];
        MPI_Datatype type = lm_rows_type(array, extent);
        char *start = data + both[sends].first * array->shape.row_bytes;
        MPI_Request *request = &grid->requests[grid->pending++];
        if (sends)
            MPI_Isend(start, 1, type, run->neighbours[end], end, grid->comm, request);
        else
            MPI_Irecv(start, 1, type, run->neighbours[end], !end, grid->comm, request);
        MPI_Type_free(&type);
    }
}

/* Starts to bring `depth` rows of each neighbour up to date, unless they are. Says whether it did. */
static bool refresh(const run *run, lm_array *array, long long depth)
{
    const bool is_ring = run->segment->is_ring;
    if (depth == 0 || run->grid->busy == 1 || (array->fresh >= depth && array->is_fresh_round >= is_ring))
        return false;
    for (int end = LOW; end <= HIGH; end++) {
        lm_rows halo = at_end(run, end, depth, 0);
        const long long lap = !is_ring ? 0 : halo.first < 0 ? run->grid->rows : halo.end > run->grid->rows ? -run->grid->rows : 0;
        halo.first += lap, halo.end += lap;
        if (run->neighbours[end] != MPI_PROC_NULL) {
            lm_hold(array, &array->own, halo);
            swap(run, array, array->own.data, end, depth, halo);
        }
    }
    array->fresh = depth, array->is_fresh_round = is_ring;
    return true;
}

/* Most libraries move a long message only once they are asked about it. */
static void nudge(lm_grid *grid)
{
    int are_done;
    MPI_Testall(grid->pending, grid->requests, &are_done, MPI_STATUSES_IGNORE);
}

static void wait_for_all(lm_grid *grid)
{
    MPI_Waitall(grid->pending, grid->requests, MPI_STATUSES_IGNORE);
    grid->pending = 0;
}

/* At an `end`, the written arrays are their copies for it. */
static void compute(const run *run, int end, lm_rows rows, lm_rows counted)
{
    const lm_grid *grid = run->grid;
    void *data[grid->driver->arrays + 1];
    for (int at = 0; at < grid->driver->arrays; at++)
        data[at] = grid->arrays[at].own.data;
    EACH_USE(use, run->segment)
        if (use->is_written && end != MIDDLE)
            data[use->array] = grid->arrays[use->array].ends[end].data;
    run->scalars[0] = &rows.first, run->scalars[1] = &rows.end;
    run->scalars[2] = &counted.first, run->scalars[3] = &counted.end;
    if (rows.first < rows.end)
        run->segment->part(run->scalars, data, grid->threads);
}

static void relay(const run *run, int end)
{
    EACH_TOTAL(total, run->segment) {
        void *value = run->grid->arrays[total->array].own.data;
        if (end == LOW)
            MPI_Recv(value, total->element_bytes, MPI_BYTE, run->neighbours[LOW], RELAY_TAG, run->grid->comm, MPI_STATUS_IGNORE);
        else
            MPI_Send(value, total->element_bytes, MPI_BYTE, run->neighbours[HIGH], RELAY_TAG, run->grid->comm);
    }
}

/* The inner rows need no halo, so they go first. */
static void run_rows(const run *run)
{
    long long margin = 0;
    EACH_USE(use, run->segment)
        if (refresh(run, &run->grid->arrays[use->array], use->halo) && use->halo > margin)
            margin = use->halo;
    if (run->segment->is_ordered) {
        wait_for_all(run->grid);
        relay(run, LOW);
        compute(run, MIDDLE, inner(run, 0), inner(run, 0));
        relay(run, HIGH);
        return;
    }
    nudge(run->grid);
    compute(run, MIDDLE, inner(run, margin), inner(run, 0));
    wait_for_all(run->grid);
    for (int end = LOW; end <= HIGH; end++)
        if (run->neighbours[end] != MPI_PROC_NULL)
            compute(run, MIDDLE, at_end(run, end, 0, margin), inner(run, 0));
}

/* The steps spoil `depth` rows at each end of what they run on. So each end runs again, on a copy of twice as many
   rows with a halo, of which the middle third comes out right. */
static void run_cascade(const run *run, long long depth)
{
    lm_grid *grid = run->grid;
    /* What is only read must be there for the inner rows too. It stays, so only the first pass waits. */
    EACH_USE(use, run->segment)
        if (!use->is_written)
            refresh(run, &grid->arrays[use->array], depth + use->halo);
    wait_for_all(grid);
    bool has[2];
    for (int end = LOW; end <= HIGH; end++) {
        has[end] = depth > 0 && run->neighbours[end] != MPI_PROC_NULL;
        EACH_USE(use, run->segment) {
            lm_array *array = &grid->arrays[use->array];
            if (!use->is_written || !has[end])
                continue;
            lm_hold(array, &array->ends[end], at_end(run, end, depth + run->halo, 2 * depth + run->halo));
            const lm_rows kept = lm_clipped(array, at_end(run, end, 0, use->is_live ? 2 * depth : depth));
            lm_copy_rows(array, array->ends[end].data, array->own.data, kept);
            if (use->is_live)
                swap(run, array, array->ends[end].data, end, depth, at_end(run, end, depth, 0));
        }
    }
    nudge(grid);
    compute(run, MIDDLE, inner(run, 0), inner(run, depth));
    wait_for_all(grid);
    for (int end = LOW; end <= HIGH; end++) {
        if (!has[end])
            continue;
        compute(run, end, at_end(run, end, depth, 2 * depth), at_end(run, end, 0, depth));
        EACH_USE(use, run->segment) {
            lm_array *array = &grid->arrays[use->array];
            if (use->is_written)
                lm_copy_rows(array, array->own.data, array->ends[end].data, lm_clipped(array, at_end(run, end, 0, depth)));
        }
    }
}

static void gather(lm_grid *grid, const lm_segment *segment, long long steps)
{
    MPI_Op operations[grid->driver->arrays + 1];
    EACH_TOTAL(total, segment) {
        void *values = grid->arrays[total->array].own.data;
        if (segment->is_ordered) {
            MPI_Bcast(values, total->element_bytes, MPI_BYTE, grid->busy - 1, grid->comm);
            continue;
        }
        MPI_Datatype type;
        MPI_Type_contiguous(total->element_bytes, MPI_BYTE, &type);
        MPI_Type_commit(&type);
        /* Not commutative: ranks are then combined in their order, and a run repeats bit for bit. */
        MPI_Op_create((MPI_User_function *)total->combine, 0, &operations[grid->pending]);
        MPI_Iallreduce(MPI_IN_PLACE, values, steps, type, operations[grid->pending], grid->comm, &grid->requests[grid->pending]);
        MPI_Type_free(&type);
        grid->pending++;
    }
    const int made = grid->pending;
    wait_for_all(grid);
    for (int at = 0; at < made; at++)
        MPI_Op_free(&operations[at]);
}

void lm_run_segment(lm_grid *grid, const lm_segment *segment, void **scalars, long long steps)
{
    const int rank = grid->rank, last = grid->busy - 1;
    const int before = rank > 0 ? rank - 1 : segment->is_ring ? last : MPI_PROC_NULL;
    const int after = rank < last ? rank + 1 : segment->is_ring ? 0 : MPI_PROC_NULL;
    run run = {grid, segment, scalars, {before, after}, 0};
    EACH_USE(use, segment)
        run.halo = use->halo > run.halo ? use->halo : run.halo;
    if (rank <= last) {
        EACH_USE(use, segment) {
            lm_array *array = &grid->arrays[use->array];
            lm_hold(array, &array->own, (lm_rows){grid->own.first - run.halo, grid->own.end + run.halo});
        }
        if (segment->is_cascade)
            run_cascade(&run, steps * segment->reach);
        else
            run_rows(&run);
        EACH_USE(use, segment)
            if (use->is_written)
                grid->arrays[use->array].fresh = 0;
    }
    gather(grid, segment, steps);
}
