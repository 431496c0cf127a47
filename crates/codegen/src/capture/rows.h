/* What a call touches of each row. An array without pointers in it is one row.

   Where the C does not tell an array's size, `trace` in kernel.h goes through the call's accesses before the call
   does. It computes only what steers them, on copies, and never writes to the program's memory. */
enum { BUCKETS = 1 << 18 };

struct row {
    struct array *array;
    /* Indices in the array: of the row's first element, and around those that were touched. */
    long long origin, begin, end;
    const char *start;
    /* From the origin on, if the array steers. */
    char *copy;
    long long room;
    struct row *next;
};

static struct row **buckets;
__attribute__((unused)) static struct row no_row;

static struct row **find_row(const struct array *array, long long origin)
{
    struct row **link = &buckets[((uint64_t)origin + (uintptr_t)array) * 0x9e3779b97f4a7c15u >> 46];
    while (*link && ((*link)->array != array || (*link)->origin != origin))
        link = &(*link)->next;
    return link;
}

/* The elements that one pointer of `level`, which is not the first, stands for. */
static long long span_of(const struct array *array, unsigned long level)
{
    long long elements = 1;
    for (int axis = 0, rows = 0; array->axes[axis]; axis++)
        if ((unsigned long)(rows += array->axes[axis] == ROW) >= level)
            elements *= array->extents[axis] > 0 ? array->extents[axis] : 1;
    return elements;
}

static const char *row_start(const struct array *array, long long at)
{
    const char *start = array->place.start;
    for (unsigned long level = 1; level < array->place.level_count; level++) {
        long long span = span_of(array, level);
        if (!fetch(&start, address_in(&array->place.levels[level - 1], start, at / span), sizeof start))
            give_up("a pointer to a row of `%s` cannot be read", array->name);
        at %= span;
    }
    return start;
}

static const char *element_of(const struct array *array, const char *start, long long at)
{
    return address_in(&array->place.levels[array->place.level_count - 1], start, at);
}

static void subscripts_of(const struct array *array, long long at, long long *subscripts)
{
    for (int axis = strlen(array->axes) - 1; axis >= 0; axis--) {
        long long extent = array->extents[axis] > 0 ? array->extents[axis] : 1;
        subscripts[axis] = axis ? at % extent : at;
        at /= extent;
    }
}

static void take_elements(struct row *row, long long begin, long long end)
{
    const struct array *array = row->array;
    for (long long at = begin - row->origin; array->place.level_count && at < end - row->origin; at++)
        if (!fetch(row->copy + at * array->bytes, element_of(array, row->start, at), array->bytes))
            give_up("`%s` cannot be read where the kernel would", array->name);
}

static void widen_copy(struct row *row, long long at)
{
    size_t bytes = row->array->bytes;
    if (at - row->origin >= row->room) {
        long long room = (at - row->origin) + (at - row->origin) / 2 + 16;
        char *copy = room < LLONG_MAX / 16 ? realloc(row->copy, room * bytes) : NULL;
        if (!copy)
            give_up("there is no memory for a copy of `%s`", row->array->name);
        memset(copy + row->room * bytes, 0, (room - row->room) * bytes);
        row->copy = copy, row->room = room;
    }
    take_elements(row, at < row->begin ? at : row->end, at < row->begin ? row->begin : at + 1);
}

__attribute__((noinline, unused)) static struct row *widen(struct array *array, long long at)
{
    unsigned long levels = array->place.level_count;
    if (at < 0)
        give_up("a subscript lies before the start of `%s`", array->name);
    long long origin = levels > 1 ? at - at % span_of(array, levels - 1) : 0;
    struct row **link = find_row(array, origin), *row = *link;
    if (row && row->begin <= at && at < row->end)
        return row;
    long long subscripts[MOST_AXES];
    if (levels > 1)
        subscripts_of(array, at, subscripts);
    for (int axis = 0; levels > 1 && array->axes[axis]; axis++)
        if (array->axes[axis] == ROW && subscripts[axis] > array->extents[axis] / 2)
            give_up("a subscript lies before a row of `%s`, or beyond %lld", array->name, array->extents[axis] / 2);
    if (!row) {
        const char *start = row_start(array, at);
        if (!(row = *link = malloc(sizeof *row)))
            give_up("there is no memory to follow the rows of `%s`", array->name);
        *row = (struct row){.array = array, .origin = origin, .begin = at, .end = at, .start = start};
    }
    if (levels && !is_readable(element_of(array, row->start, at - origin)))
        give_up("`%s` is null, or cannot be read where the kernel would", array->name);
    if (array->steers)
        widen_copy(row, at);
    *(at < row->begin ? &row->begin : &row->end) = at + (at >= row->begin);
    return row;
}

/* Each access in the code has a `site`, which keeps the row that it was in last. */
static inline struct row *touch(struct row **site, struct array *array, long long at)
{
    struct row *row = *site;
    return row->array == array && row->begin <= at && at < row->end ? row : (*site = widen(array, at));
}

static inline void *copy_of(struct row **site, struct array *array, long long at, size_t bytes)
{
    struct row *row = touch(site, array, at);
    return row->copy + (at - row->origin) * bytes;
}

static void forget_rows(void)
{
    for (int bucket = 0; buckets && bucket < BUCKETS; bucket++)
        for (struct row *row = buckets[bucket], *next; row; row = next)
            next = row->next, free(row->copy), free(row);
    free(buckets);
    buckets = NULL;
}
