/* One call of a library that works in its caller's memory. Any threads may call it at once. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "call.h"
#include "view.h"

struct lm_array {
    int element_bytes;
    /* It is open if the C does not give its first extent, and unbounded if it also takes subscripts from data. */
    bool is_written, is_open, is_unbounded;
};

/* In elements: what surely exists, how far the C may go before the start and from it, and what the kernel may touch. */
struct lm_reach {
    long long sure, before, most, length;
};

/* The kernel: LM_ARRAY_COUNT, lm_arrays, lm_reach and their kin. */
#include "design.h"
/* Defines lm_tuned(scalars, arrays, rooms), which gives false if it has done nothing. */
#include "tuned.h"

struct span {
    uintptr_t begin, end;
};

#include "turns.h"

static bool is_dense(const struct loopmill_place *place, int array)
{
    long long stride = lm_arrays[array].element_bytes;
    for (int axis = place->rank - 1; axis >= 0; stride *= place->axes[axis--].extent)
        if (place->axes[axis].stride != stride)
            return false;
    return true;
}

/* The kernel may do without an array only because it takes that to be apart, so none counts as empty. And of one that
   it writes, it may borrow all that is declared. */
static struct span span_of(const struct loopmill_place *place, int array, const struct lm_reach *reach)
{
    const int each = lm_arrays[array].element_bytes;
    const long long end = lm_arrays[array].is_written && reach->length > reach->most ? reach->length : reach->most;
    const long long last = end > 0 ? end - 1 : 0;
    return (struct span){(uintptr_t)place->first - reach->before * each, (uintptr_t)lm_element(place, last) + each};
}

/* Whether `other` keeps clear of `own`. It also ends the `room` of the array that begins at `first`. */
static bool is_apart(struct span own, struct span other, uintptr_t first, int each, long long *room)
{
    if (other.begin >= own.end && (other.begin - first) / each < (unsigned long long)*room)
        *room = (other.begin - first) / each;
    return other.begin >= own.end || own.begin >= other.end;
}

static bool any_overlap(void *const *scalars, const struct loopmill_place *places, const struct lm_reach *reaches,
                        struct span *spans, long long *rooms)
{
    for (int at = 0; at < LM_ARRAY_COUNT; at++) {
        spans[at] = span_of(&places[at], at, &reaches[at]);
        if (spans[at].end < spans[at].begin)
            return true;
    }
    for (int a = 0; a < LM_ARRAY_COUNT; a++) {
        const uintptr_t first = (uintptr_t)places[a].first;
        const int each = lm_arrays[a].element_bytes;
        rooms[a] = INT64_MAX;
        for (int b = 0; b < LM_ARRAY_COUNT; b++)
            if (places[a].owner != places[b].owner && (lm_arrays[a].is_written || lm_arrays[b].is_written) &&
                !is_apart(spans[a], spans[b], first, each, &rooms[a]))
                return true;
        for (int b = 0; lm_arrays[a].is_written && b < LM_SCALAR_COUNT; b++) {
            const struct span scalar = {(uintptr_t)scalars[b], (uintptr_t)scalars[b] + lm_scalar_bytes[b]};
            if (!is_apart(spans[a], scalar, first, each, &rooms[a]))
                return true;
        }
    }
    return false;
}

/* The elements to copy of a member of an array of structs, or -1 if some that the kernel needs may not exist. */
static long long length_to_pack(const struct loopmill_place *places, const struct lm_reach *reaches, int array)
{
    const struct lm_reach *own = &reaches[array];
    if (own->before > 0 || lm_arrays[array].is_unbounded)
        return -1;
    const long long needed = own->most > own->sure ? own->most : own->sure;
    /* A struct exists if any of its members does. */
    for (int other = 0; other < LM_ARRAY_COUNT; other++) {
        const long long row = lm_elements_a_row(&places[other]), structs = (reaches[other].sure + row - 1) / row;
        if (places[other].owner == places[array].owner && structs * lm_elements_a_row(&places[array]) >= needed)
            return needed;
    }
    return lm_arrays[array].is_open ? -1 : needed;
}

/* Why the tuned code did not run, or null if it did. */
static const char *attempt(void *const *scalars, const struct loopmill_place *places)
{
    struct lm_reach reaches[LM_ARRAY_COUNT + 1];
    long long rooms[LM_ARRAY_COUNT + 1], packed[LM_ARRAY_COUNT + 1];
    struct span spans[LM_ARRAY_COUNT + 1];
    void *arrays[LM_ARRAY_COUNT + 1];
    /* The C may never look behind a null pointer. */
    for (int at = 0; at < LM_SCALAR_COUNT; at++)
        if ((uintptr_t)scalars[at] < 4096)
            return "a pointer is null";
    if (!lm_reach(scalars, reaches))
        return "the sizes do not pass its guards";
    for (int at = 0; at < LM_ARRAY_COUNT; at++)
        if (!places[at].object && (reaches[at].most > 0 || reaches[at].length > 0))
            return "a pointer is null";
    if (any_overlap(scalars, places, reaches, spans, rooms))
        return "its arrays overlap";
    bool rewrites = LM_REWRITES;
    for (int at = 0; at < LM_ARRAY_COUNT; at++)
        rewrites |= lm_arrays[at].is_written && !is_dense(&places[at], at);
    struct turn turn = {.spans = spans};
    if (rewrites)
        begin_turn(&turn);
    const char *obstacle = NULL;
    for (int at = 0; at < LM_ARRAY_COUNT; at++) {
        arrays[at] = places[at].first, packed[at] = -1;
        if (obstacle || is_dense(&places[at], at))
            continue;
        const long long length = length_to_pack(places, reaches, at);
        const long long room = length > reaches[at].length ? length : reaches[at].length;
        if (length < 0 || !(arrays[at] = calloc(room + 1, lm_arrays[at].element_bytes)))
            obstacle = "an array of structs cannot be copied";
        else
            lm_pack(&places[at], packed[at] = length, lm_arrays[at].element_bytes, arrays[at], false);
    }
    if (!obstacle && !lm_tuned(scalars, arrays, rooms))
        obstacle = "the sizes do not pass its guards";
    for (int at = 0; at < LM_ARRAY_COUNT; at++) {
        if (packed[at] < 0)
            continue;
        if (!obstacle && lm_arrays[at].is_written)
            lm_pack(&places[at], packed[at], lm_arrays[at].element_bytes, arrays[at], true);
        free(arrays[at]);
    }
    if (rewrites)
        end_turn(&turn);
    return obstacle;
}

int loopmill_call(void *const *scalars, const struct loopmill_place *places, int has_original)
{
    const char *obstacle = attempt(scalars, places);
    if (obstacle && !has_original) {
        fprintf(stderr, "%s: %s, and this library does not have the original code\n", LM_FUNCTION_NAME, obstacle);
        abort();
    }
    return !obstacle;
}
