/* What the parts of a CUDA library know of each other. */
#include <cuda_runtime_api.h>
#include <stddef.h>

#include "launch.h"

#pragma GCC visibility push(hidden)

/* Each function that gives an int gives one of these. */
enum { LM_DONE = 0, LM_REFUSED = 1, LM_FOR_THE_HOST = 2, LM_MISSING = 4, LM_FAILED = 6 };

/* schedules.c: the kernel. Its scalars are the function's, two for each bare pointer, and the multiprocessors. */

struct lm_schedule {
    const char *name;
    /* It needs every array to begin on 16 bytes. */
    bool is_aligned;
    bool (*suits)(void *const *scalars);
    uint64_t (*workspace_bytes)(void *const *scalars);
    void (*program)(void *const *scalars, void *const *arrays, const lm_host *host);
    int function_count;
    const struct lm_function *functions;
    const void *const *kernels;
    /* The words for each of its checks. */
    const char *const *checks;
};

/* The best first. */
extern const struct lm_schedule lm_schedules[];
extern const int lm_schedule_count;
/* For each array, the elements behind one value of its first subscript. */
void lm_row_lengths(void *const *scalars, long long *lengths);

/* card.c: the calling thread's card, and the schedules on it. */

struct lm_card;

__attribute__((format(printf, 2, 3))) int lm_fail(int status, const char *format, ...);
const char *lm_message(void);
int lm_checked(cudaError_t error, const char *doing);
int lm_current_card(struct lm_card **card);
long long lm_multiprocessors(const struct lm_card *card);
/* Both keep the order of `stream`. */
int lm_allocate(struct lm_card *card, cudaStream_t stream, void **memory, size_t bytes);
void lm_free(struct lm_card *card, cudaStream_t stream, void *memory);
int lm_trim(struct lm_card *card);
/* Moves `schedule`, which starts as null, to the next one that suits the scalars and fits the card. */
int lm_next_schedule(struct lm_card *card, void *const *scalars, bool is_aligned, const struct lm_schedule **schedule);
/* Starts `schedule`, or a later one if the card has no room for its workspace. It waits only for what the host needs. */
int lm_start(struct lm_card *card, cudaStream_t stream, void *const *scalars, void *const *arrays, bool is_aligned,
             const struct lm_schedule **schedule);

/* sizes.c: the bytes from `array` to the end of what the caller has told of, or -1. */

long long lm_told_bytes(const void *array);
int lm_tell(const void *array, size_t bytes);

#pragma GCC visibility pop
