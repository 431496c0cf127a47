/* What the stand-in's copy of the C and its recorder know of each other. It includes nothing, and its names begin with
   `loopmill_`, so that none of the user's can clash. */
struct loopmill_axis {
    long long extent, stride;
};

/* Where numbers, or the pointers to the next level, lie behind one pointer. The first axis may have any extent. */
struct loopmill_level {
    unsigned long offset, rank;
    const struct loopmill_axis *axes;
};

/* One of the kernel's arrays in the program's memory. The members of one struct or array have the same owner. */
struct loopmill_array {
    const void *start;
    unsigned long owner, level_count;
    const struct loopmill_level *levels;
};

struct loopmill_visit {
    long long start, is_saved;
};

typedef void loopmill_describer(const void *const *loopmill_parameters);

#pragma GCC visibility push(hidden)
/* For the call that is to be saved, this calls the describer, which calls the next. */
struct loopmill_visit loopmill_enter_@NAME@(loopmill_describer *, const void *const *loopmill_parameters);
void loopmill_save_@NAME@(const void *const *loopmill_scalars, const struct loopmill_array *loopmill_arrays);
/* In its place, where a replay would not do what the call does. */
void loopmill_decline_@NAME@(const char *loopmill_reason);
void loopmill_leave_@NAME@(const struct loopmill_visit *);
#pragma GCC visibility pop

#define loopmill_save loopmill_save_@NAME@
#define loopmill_decline loopmill_decline_@NAME@
/* The first statement of the kernel. A number or a struct is given as LOOPMILL_COPY of it. */
#define LOOPMILL_CAPTURE(...) \
    __attribute__((__cleanup__(loopmill_leave_@NAME@), __unused__)) const struct loopmill_visit loopmill_visit = \
        loopmill_enter_@NAME@(loopmill_describe, (const void *const[]){__VA_ARGS__})
#define LOOPMILL_COPY(loopmill_value) (const void *)(__typeof__(loopmill_value)[1]){loopmill_value}
