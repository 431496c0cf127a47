/* The arrays' copies on the card: those of one call, and those that are kept. */
#include <stdlib.h>
#include <string.h>

#include "card.h"
#include "view.h"

/* Kernels move whole words and bursts, which may end past an array. */
#define PAGE_BYTES 4096

struct copy {
    struct lm_view view;
    void *buffer;
    size_t bytes;
    int bank;
    /* A copy that is not kept is only a buffer for the next call's array of this number. */
    int number;
    bool is_kept, is_in_use, is_to_be_written, is_newer;
    struct copy *next;
};

static struct copy *copies;
static struct lm_range *ranges;

static size_t bytes_of(const struct lm_view *view)
{
    return (size_t)view->size.length * view->element_bytes;
}

static uintptr_t end_of(const struct lm_view *view)
{
    if (view->size.length <= 0)
        return (uintptr_t)view->place.first;
    return (uintptr_t)lm_element(&view->place, view->size.length - 1) + view->element_bytes;
}

static bool is_dense(const struct lm_view *view)
{
    return end_of(view) - (uintptr_t)view->place.first == bytes_of(view);
}

static bool meets(const struct lm_view *view, uintptr_t begin, uintptr_t end)
{
    return view->size.length > 0 && begin < end && (uintptr_t)view->place.first < end && begin < end_of(view);
}

bool lm_overlap(const struct lm_view *a, const struct lm_view *b)
{
    return meets(a, (uintptr_t)b->place.first, end_of(b));
}

static long long row_bytes(const struct lm_view *view)
{
    return view->place.rank > 0 ? view->place.axes[0].stride : view->element_bytes;
}

long long lm_length_within(const struct loopmill_place *place, int element_bytes, const struct lm_range *range)
{
    long long bytes = range->begin + range->bytes - (const char *)place->object;
    return bytes / (place->rank > 0 ? place->axes[0].stride : element_bytes) * lm_elements_a_row(place);
}

/* The members of an array of structs are arrays of their own on the card. */
static int move(struct copy *copy, bool to_card)
{
    const struct lm_view *view = &copy->view;
    size_t bytes = bytes_of(view), each = view->element_bytes;
    if (bytes == 0)
        return LM_DONE;
    if (is_dense(view))
        return to_card ? lm_write(copy->buffer, view->place.first, bytes) : lm_read(copy->buffer, view->place.first, bytes);
    char *packed = malloc(bytes);
    if (!packed)
        return lm_fail(LM_REFUSED, "the host has no memory for a copy of %zu bytes", bytes);
    int status = to_card ? LM_DONE : lm_read(copy->buffer, packed, bytes);
    if (!status)
        lm_pack(&view->place, view->size.length, each, packed, !to_card);
    if (to_card)
        status = lm_write(copy->buffer, packed, bytes);
    free(packed);
    return status;
}

static int fetch(struct copy *copy)
{
    int status = copy->is_newer ? move(copy, false) : LM_DONE;
    copy->is_newer &= status != LM_DONE;
    return status;
}

static void drop(struct copy **link)
{
    struct copy *copy = *link;
    *link = copy->next;
    lm_free(copy->buffer);
    if (copy->is_kept)
        free((void *)copy->view.place.axes);
    free(copy);
}

const struct lm_range *lm_range_of(const void *address)
{
    const struct lm_range *range = ranges;
    while (range && range->begin != address && (uintptr_t)address - (uintptr_t)range->begin >= range->bytes)
        range = range->next;
    return range;
}

static int settle(uintptr_t begin, uintptr_t end, int what)
{
    for (struct copy **link = &copies; *link;) {
        bool is_meant = end == UINTPTR_MAX || ((*link)->is_kept && meets(&(*link)->view, begin, end));
        int status = is_meant && what & LM_FETCH ? fetch(*link) : LM_DONE;
        if (status)
            return status;
        if (is_meant && what & LM_DROP)
            drop(link);
        else
            link = &(*link)->next;
    }
    for (struct lm_range **link = &ranges; what & LM_FORGET && *link;) {
        struct lm_range *range = *link;
        uintptr_t own = (uintptr_t)range->begin;
        if (own == begin || (own < end && begin < own + range->bytes))
            *link = range->next, free(range);
        else
            link = &range->next;
    }
    return LM_DONE;
}

int lm_settle(const void *address, int what)
{
    if (!address)
        return settle(0, UINTPTR_MAX, what);
    const struct lm_range *range = lm_range_of(address);
    if (!range)
        return lm_fail(LM_REFUSED, "%p is in no array that was kept or sized", address);
    return settle((uintptr_t)range->begin, (uintptr_t)range->begin + range->bytes, what);
}

int lm_add_range(const void *begin, size_t bytes, bool is_kept)
{
    if (!begin || bytes >= UINTPTR_MAX - (uintptr_t)begin)
        return lm_fail(LM_REFUSED, "there is no array of %zu bytes at %p", bytes, begin);
    for (struct lm_range *old = ranges; old;) {
        if (old->begin == begin && old->bytes == bytes)
            return old->is_kept |= is_kept, LM_DONE;
        uintptr_t own = (uintptr_t)old->begin;
        if (old->begin != begin && (own >= (uintptr_t)begin + bytes || (uintptr_t)begin >= own + old->bytes)) {
            old = old->next;
            continue;
        }
        int status = settle(own, own + old->bytes, LM_FETCH | LM_DROP | LM_FORGET);
        if (status)
            return status;
        old = ranges;
    }
    struct lm_range *range = malloc(sizeof *range);
    if (!range)
        return lm_fail(LM_REFUSED, "the host has no memory left");
    *range = (struct lm_range){begin, bytes, is_kept, ranges};
    ranges = range;
    return LM_DONE;
}

int lm_fetch_around(const void *address)
{
    return settle((uintptr_t)address, (uintptr_t)address + 1, LM_FETCH);
}

static bool is_same(const struct lm_view *a, const struct lm_view *b)
{
    return a->place.first == b->place.first && a->element_bytes == b->element_bytes && row_bytes(a) == row_bytes(b) &&
           a->size.length == b->size.length && a->size.room == b->size.room;
}

static bool is_other_member(const struct lm_view *a, const struct lm_view *b)
{
    return a->place.object == b->place.object && a->place.first != b->place.first && row_bytes(a) == row_bytes(b);
}

/* Finds the kept copy of `view`. Others of the same memory, in another bank or shape, go back to the host. */
static int find_kept(const struct lm_view *view, int bank, struct copy **found, bool *is_taken)
{
    for (struct copy **link = &copies; *link;) {
        struct copy *copy = *link;
        if (copy->is_kept && is_same(&copy->view, view) && copy->bank == bank) {
            *found = copy;
        } else if (copy->is_kept && lm_overlap(&copy->view, view) && !is_other_member(&copy->view, view)) {
            int status = fetch(copy);
            if (status)
                return status;
            *is_taken |= copy->is_in_use;
            if (!copy->is_in_use) {
                drop(link);
                continue;
            }
        }
        link = &copy->next;
    }
    return LM_DONE;
}

static int add_copy(const struct lm_view *view, size_t bytes, int argument, bool is_kept, struct copy **added)
{
    size_t axes_bytes = view->place.rank * sizeof *view->place.axes;
    struct copy *copy = calloc(1, sizeof *copy);
    struct loopmill_axis *axes = is_kept ? malloc(axes_bytes + 1) : NULL;
    int status = copy && (axes || !is_kept) ? lm_allocate(&copy->buffer, bytes, argument)
                                            : lm_fail(LM_REFUSED, "the host has no memory left");
    if (status)
        return free(copy), free(axes), status;
    copy->view = *view, copy->bytes = bytes, copy->is_kept = is_kept, copy->next = copies;
    if (is_kept)
        copy->view.place.axes = axes_bytes ? memcpy(axes, view->place.axes, axes_bytes) : axes;
    *added = copies = copy;
    return LM_DONE;
}

static int report_argument(void)
{
    int argument = 0;
    while (lm_design.arguments[argument].role != LM_REPORT)
        argument++;
    return argument;
}

int lm_take(int number, const struct lm_view *view, void **buffer)
{
    const struct lm_array array = number < lm_design.array_count ? lm_design.arrays[number]
                                                                 : (struct lm_array){.argument = report_argument()};
    if (view->size.room > (long long)(SIZE_MAX / 32))
        return lm_fail(LM_REFUSED, "`%s` is too large", array.name);
    size_t bytes = (size_t)view->size.room * view->element_bytes;
    bytes = bytes ? (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES : PAGE_BYTES;
    struct copy *copy = NULL;
    bool is_taken = false;
    int status = view->size.length > 0 ? find_kept(view, array.bank, &copy, &is_taken) : LM_DONE;
    if (!status && !copy) {
        const struct lm_range *range = view->size.length > 0 ? lm_range_of(view->place.first) : NULL;
        bool is_kept = range && range->is_kept && !is_taken && end_of(view) <= (uintptr_t)range->begin + range->bytes;
        struct copy **link = &copies;
        while (*link && ((*link)->is_kept || (*link)->number != number))
            link = &(*link)->next;
        if (*link && (is_kept || (*link)->bytes != bytes))
            drop(link);
        else if (*link)
            copy = *link, copy->view = *view;
        if (!copy && (status = add_copy(view, bytes, array.argument, is_kept, &copy)))
            return status;
        copy->number = number, copy->bank = array.bank;
        if ((status = move(copy, true)) && is_kept)
            drop(&copies);
    }
    if (status)
        return status;
    copy->is_in_use = true;
    copy->is_to_be_written |= array.is_written;
    *buffer = copy->buffer;
    return LM_DONE;
}

int lm_give_back(bool has_run)
{
    int status = LM_DONE;
    for (struct copy *copy = copies; copy; copy = copy->next) {
        copy->is_newer |= has_run && copy->is_to_be_written;
        copy->is_in_use = copy->is_to_be_written = false;
        if (!copy->is_kept) {
            status = status ? status : fetch(copy);
            copy->is_newer = false;
        }
    }
    return status;
}
