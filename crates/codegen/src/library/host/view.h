/* Where the elements of the caller's arrays lie. */
#ifndef LOOPMILL_VIEW_H
#define LOOPMILL_VIEW_H
#include <stdbool.h>
#include <string.h>

static inline long long lm_elements_a_row(const struct loopmill_place *place)
{
    long long elements = 1;
    for (int axis = 1; axis < place->rank; axis++)
        elements *= place->axes[axis].extent > 1 ? place->axes[axis].extent : 1;
    return elements;
}

static inline char *lm_element(const struct loopmill_place *place, long long at)
{
    char *address = place->first;
    for (int axis = place->rank - 1; axis > 0 && at > 0; axis--) {
        address += at % place->axes[axis].extent * place->axes[axis].stride;
        at /= place->axes[axis].extent;
    }
    return place->rank > 0 && at > 0 ? address + at * place->axes[0].stride : address;
}

/* The members of an array of structs are arrays of their own to a kernel. */
static inline void lm_pack(const struct loopmill_place *place, long long length, size_t each, char *packed, bool is_back)
{
    for (long long at = 0; at < length; at++, packed += each) {
        char *own = lm_element(place, at), *to = is_back ? own : packed, *from = is_back ? packed : own;
        if (each == 4)
            memcpy(to, from, 4);
        else if (each == 8)
            memcpy(to, from, 8);
        else
            memcpy(to, from, each);
    }
}

#endif
