/* The sizes that the caller has told of, for bare pointers whose length the kernel's loops do not show. */
#include <pthread.h>
#include <stdlib.h>

#include "card.h"

struct range {
    uintptr_t begin, end;
    struct range *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct range *ranges;

long long lm_told_bytes(const void *array)
{
    long long bytes = -1;
    pthread_mutex_lock(&lock);
    for (const struct range *range = ranges; range; range = range->next)
        if (range->begin <= (uintptr_t)array && (uintptr_t)array < range->end)
            bytes = range->end - (uintptr_t)array;
    pthread_mutex_unlock(&lock);
    return bytes;
}

int lm_tell(const void *array, size_t bytes)
{
    const uintptr_t begin = (uintptr_t)array, end = begin + bytes;
    if (bytes > INT64_MAX || end < begin)
        return lm_fail(LM_REFUSED, "there is no array of %zu bytes at %p", bytes, array);
    struct range *added = bytes ? malloc(sizeof *added) : NULL;
    if (bytes && !added)
        return lm_fail(LM_FAILED, "the host has no memory left");
    pthread_mutex_lock(&lock);
    for (struct range **link = &ranges, *old; (old = *link);)
        if (old->begin == begin || (old->begin < end && begin < old->end))
            *link = old->next, free(old);
        else
            link = &old->next;
    if (added)
        *added = (struct range){begin, end, ranges}, ranges = added;
    pthread_mutex_unlock(&lock);
    return LM_DONE;
}
