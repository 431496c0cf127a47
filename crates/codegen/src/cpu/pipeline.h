/* Runs a chain of stages in place, several sweeps a pass.

   A task is one strip of one pass. It streams along the first axis in tiles, and in each tile visits every stage of
   the pass, each further back by its lag. All dependences then point to earlier tiles, strips and passes, so a task
   only has to keep behind two others: the strip before it, and the pass before it. Threads take tasks in order.

   A tile may be cut across in patches, skewed like strips, so that a sweep finds in the nearest cache what the one
   before it has left. Only a patch's first sweep needs cells from memory, so the others fetch those of the next. */

typedef struct lm_window {
    long long round, strip, lo[2], hi[2];
} lm_window;

typedef struct lm_stage {
    void (*visit)(const void *captured, const lm_window *window);
    long long sweep, lag[2], turn[2];
} lm_stage;

typedef struct lm_axis {
    long long first, extent, size, tiles, round_lag, round_turn;
    bool wraps, coupled;
} lm_axis;

typedef struct lm_pipeline {
    const lm_stage *stages;
    long long count, sweeps, depth;
    int threads;
    lm_axis axes[2];
    /* The width of a patch, or 0. */
    long long patch;
    /* So many fields are fetched ahead, and `place` tells where they have a cell. */
    int fields;
    uintptr_t (*place)(const void *captured, int field, long long along, long long across);
} lm_pipeline;

/* The lines of a patch that are still to be fetched: `at..end`, and then those of further fields and layers. */
typedef struct lm_ahead {
    uintptr_t at, end;
    long long done, all, layer, lo, hi, lines_a_visit;
} lm_ahead;

/* How many tiles a task has finished, counted on from earlier passes. Each has a cache line to itself. */
typedef struct lm_progress {
    long long tiles;
    char padding[120];
} lm_progress;

static inline void lm_wait(const lm_progress *task, long long tiles)
{
    for (int spins = 0; __atomic_load_n(&task->tiles, __ATOMIC_ACQUIRE) < tiles; spins++) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
        if (spins > 2000) /* the other thread may have lost its core */
            sched_yield();
    }
}

static inline long long lm_least(long long a, long long b)
{
    return a < b ? a : b;
}

/* So many `cells` from `first` on, for a stage, as up to two ranges: a ring may end within them. Gives their number. */
LM_INLINE int lm_ranges(const lm_axis *axis, long long first, long long cells, long long lag, long long turn,
                        long long ranges[2][2])
{
    long long lo = first - lag, hi = lm_least(lo + cells, axis->extent);
    lo = lo < 0 ? 0 : lo;
    if (lo >= hi)
        return 0;
    const long long start = axis->wraps ? (lo + turn) % axis->extent : lo, end = start + hi - lo;
    ranges[0][0] = axis->first + start, ranges[0][1] = axis->first + lm_least(end, axis->extent);
    ranges[1][0] = 0, ranges[1][1] = end - axis->extent;
    return end > axis->extent ? 2 : 1;
}

/* For the patch that begins at these cells, in so many visits. */
LM_INLINE lm_ahead lm_plan_ahead(const lm_pipeline *pipeline, const void *captured, long long along, long long across,
                                 long long cells, long long visits)
{
    const lm_axis *axes = pipeline->axes;
    const long long layers = lm_least(axes[0].size, axes[0].extent - along);
    lm_ahead ahead = {0, 0, 0, layers * pipeline->fields, axes[0].first + along, axes[1].first + across};
    ahead.hi = axes[1].first + lm_least(across + cells, axes[1].extent);
    long long bytes = 0;
    for (int field = 0; field < pipeline->fields; field++)
        bytes += pipeline->place(captured, field, 0, ahead.hi) - pipeline->place(captured, field, 0, ahead.lo);
    ahead.lines_a_visit = (layers * bytes / 64 + visits - 1) / visits;
    return ahead;
}

LM_INLINE void lm_fetch_some(const lm_pipeline *pipeline, const void *captured, lm_ahead *ahead)
{
    for (long long lines = ahead->lines_a_visit; lines > 0; lines--, ahead->at += 64) {
        if (ahead->at >= ahead->end) {
            if (ahead->done >= ahead->all)
                return;
            const long long field = ahead->done % pipeline->fields, layer = ahead->layer + ahead->done++ / pipeline->fields;
            ahead->at = pipeline->place(captured, field, layer, ahead->lo);
            ahead->end = pipeline->place(captured, field, layer, ahead->hi);
        }
        __builtin_prefetch((const void *)ahead->at, 0, 2);
    }
}

/* Visits the stages of the sweeps `first..end`, in a box of so many `cells` from `corner` on. */
LM_INLINE void lm_visit(const lm_pipeline *pipeline, const void *captured, long long first, long long end, long long strip,
                        const long long corner[2], const long long cells[2], lm_ahead ahead)
{
    const long long first_round = first / pipeline->sweeps;
    for (long long round = first_round; round * pipeline->sweeps < end; round++)
        for (const lm_stage *stage = pipeline->stages; stage < pipeline->stages + pipeline->count; stage++) {
            const long long sweep = round * pipeline->sweeps + stage->sweep;
            if (sweep < first || sweep >= end)
                continue;
            long long ranges[2][2][2];
            int counts[2];
#pragma GCC unroll 2
            for (int at = 0; at < 2; at++) {
                const lm_axis *axis = &pipeline->axes[at];
                counts[at] = lm_ranges(axis, corner[at], cells[at], (round - first_round) * axis->round_lag + stage->lag[at],
                                       round * axis->round_turn + stage->turn[at], ranges[at]);
            }
            if (pipeline->fields)
                lm_fetch_some(pipeline, captured, &ahead);
            for (int along = 0; along < counts[0]; along++)
                for (int across = 0; across < counts[1]; across++)
                    stage->visit(captured, &(lm_window){round, strip, {ranges[0][along][0], ranges[1][across][0]},
                                                        {ranges[0][along][1], ranges[1][across][1]}});
        }
}

LM_INLINE void lm_visit_tile(const lm_pipeline *pipeline, const void *captured, long long first, long long end,
                             long long tile, long long strip)
{
    const lm_axis *along = &pipeline->axes[0], *across = &pipeline->axes[1];
    const long long patch = pipeline->patch ? pipeline->patch : across->size, lo = strip * across->size;
    const long long hi = lo + across->size;
    for (long long at = lo; at < hi; at += patch) {
        const long long corner[2] = {tile * along->size, at}, cells[2] = {along->size, lm_least(patch, hi - at)};
        const bool is_last = at + patch >= lm_least(hi, across->extent);
        lm_ahead ahead = {0};
        if (pipeline->fields && at < across->extent) {
            const long long next = is_last ? lo : at + patch, visits = (end - first) * pipeline->count / pipeline->sweeps;
            ahead = lm_plan_ahead(pipeline, captured, corner[0] + is_last * along->size, next, lm_least(patch, hi - next), visits + !visits);
        }
        lm_visit(pipeline, captured, first, end, strip, corner, cells, ahead);
    }
}

LM_INLINE void lm_run_task(const lm_pipeline *pipeline, const void *captured, long long all_sweeps, lm_progress
                           *progress, long long pass, long long strip)
{
    const lm_axis *along = &pipeline->axes[0], *across = &pipeline->axes[1];
    const long long first = pass * pipeline->depth, end = lm_least(first + pipeline->depth, all_sweeps);
    if (!progress) {
        for (long long tile = 0; tile < along->tiles; tile++)
            lm_visit_tile(pipeline, captured, first, end, tile, strip);
        return;
    }
    /* No more passes than threads are ever under way, so their counters can be used again. */
    const long long slots = pipeline->threads + 1;
    lm_progress *own = &progress[pass % slots * across->tiles + strip];
    const long long rounds = first / pipeline->sweeps - (first - pipeline->depth) / pipeline->sweeps;
    const long long tiles_ahead = (rounds * along->round_lag + along->size - 1) / along->size;
    const long long strips_ahead = (rounds * across->round_lag + across->size - 1) / across->size;
    const lm_progress *before =
        &progress[(pass + slots - 1) % slots * across->tiles + lm_least(strip + strips_ahead, across->tiles - 1)];
    for (long long tile = 0; tile < along->tiles; tile++) {
        if (strip > 0 && across->coupled)
            lm_wait(own - 1, pass * along->tiles + tile + 1);
        if (pass > 0)
            lm_wait(before, (pass - 1) * along->tiles + lm_least(tile + 1 + tiles_ahead, along->tiles));
        lm_visit_tile(pipeline, captured, first, end, tile, strip);
        __atomic_store_n(&own->tiles, pass * along->tiles + tile + 1, __ATOMIC_RELEASE);
    }
}

/* Takes tasks from the counter `next` until it reaches `end`. */
LM_INLINE void lm_work(const lm_pipeline *pipeline, const void *captured, long long all_sweeps, lm_progress *progress,
                       long long *next, long long end)
{
    const long long strips = pipeline->axes[1].tiles;
    for (long long task; (task = __atomic_fetch_add(next, 1, __ATOMIC_RELAXED)) < end;)
        lm_run_task(pipeline, captured, all_sweeps, progress, task / strips, task % strips);
}

/* `lm_work` for one constant pipeline, whose numbers the compiler then folds in. */
typedef void lm_worker(const void *captured, long long all_sweeps, lm_progress *progress, long long *next, long long end);

/* Independent tasks. Each thread begins with a run of its own, which its cache may hold from the loop before, and
   then helps its neighbour. */
static void lm_share(int threads, lm_worker *worker, const void *captured, long long all_sweeps, long long tasks)
{
    lm_progress next[threads];
    for (int thread = 0; thread < threads; thread++)
        next[thread].tiles = tasks * thread / threads;
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int thread = 0; thread < threads; thread++)
        for (int turn = 0; turn < 1 + (tasks > threads); turn++) {
            const int owner = (thread + turn) % threads;
            worker(captured, all_sweeps, NULL, &next[owner].tiles, tasks * (owner + 1) / threads);
        }
}

static void lm_run(const lm_pipeline *pipeline, lm_worker *worker, const void *captured, long long all_sweeps)
{
    const long long tasks = (all_sweeps + pipeline->depth - 1) / pipeline->depth * pipeline->axes[1].tiles;
    long long next = 0;
    if (pipeline->threads == 1) {
        worker(captured, all_sweeps, NULL, &next, tasks);
    } else if (all_sweeps <= pipeline->depth && !pipeline->axes[1].coupled) {
        lm_share(pipeline->threads, worker, captured, all_sweeps, tasks);
    } else {
        const long long counters = (pipeline->threads + 1) * pipeline->axes[1].tiles;
        lm_progress *progress = lm_allocate(counters * sizeof *progress, 0);
        for (long long at = 0; at < counters; at++)
            progress[at].tiles = 0;
#pragma omp parallel num_threads(pipeline->threads)
        worker(captured, all_sweeps, progress, &next, tasks);
        free(progress);
    }
}
