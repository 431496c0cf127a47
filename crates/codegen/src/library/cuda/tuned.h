/* A call on a CUDA card, once direct.c has found its arrays to be apart; and the library's other functions. */
#include "../@NAME@_cuda.h"
#include "card.h"

/* Kernels move whole packs, the last of which may end past its array. */
enum { LM_PACK_BYTES = 16 };

/* What this thread's call was given beside its arguments, and how it went. */
static _Thread_local struct lm_outcome {
    bool is_on_card;
    cudaStream_t stream;
    int status;
    const struct lm_schedule *schedule;
} lm_outcome;
static void (*_Atomic lm_on_error)(int status, const char *message);

struct lm_call {
    struct lm_card *card;
    void *scalars[LM_SCALAR_COUNT + 2 * LM_ARRAY_COUNT + 1];
    long long added[2 * LM_ARRAY_COUNT + 1];
    /* Of each array: what the caller has and the kernel may touch, and what the card needs. */
    size_t held_bytes[LM_ARRAY_COUNT + 1], room_bytes[LM_ARRAY_COUNT + 1];
};

/* A copy must have every element that the C may touch, and none that the caller may lack. */
static int lm_held(int at, const void *array, const struct lm_reach *reach, long long *held)
{
    const struct lm_array *own = &lm_arrays[at];
    *held = reach->most > reach->sure ? reach->most : reach->sure;
    /* A declared array's subscripts are proved or checked to lie within it. */
    if (own->is_open && reach->before > 0)
        return lm_fail(LM_FOR_THE_HOST, "the kernel may reach before the start of `%s`", lm_array_names[at]);
    if (!own->is_open)
        *held = *held < reach->length ? *held : reach->length;
    if (!own->is_open || (!own->is_unbounded && (reach->most <= reach->sure || lm_outcome.is_on_card)))
        return LM_DONE;
    const long long bytes = lm_told_bytes(array);
    if (bytes < 0 || bytes / own->element_bytes < *held)
        return lm_fail(LM_FOR_THE_HOST, "the size of `%s` does not follow from the loops: tell it with @NAME@_cuda_size",
                       lm_array_names[at]);
    *held = own->is_unbounded ? bytes / own->element_bytes : *held;
    return LM_DONE;
}

static int lm_prepare(struct lm_call *call, void *const *scalars, void *const *arrays, const long long *rooms)
{
    struct lm_reach reaches[LM_ARRAY_COUNT + 1];
    long long row_lengths[LM_ARRAY_COUNT + 1], held, *added = call->added;
    int status = lm_current_card(&call->card);
    if (status)
        return status;
    lm_reach(scalars, reaches);
    lm_row_lengths(scalars, row_lengths);
    for (int at = 0; at < LM_ARRAY_COUNT; at++) {
        long long room = reaches[at].length;
        if ((status = lm_held(at, arrays[at], &reaches[at], &held)))
            return status;
        if (lm_arrays[at].is_open) {
            if (held > rooms[at])
                return lm_fail(LM_FOR_THE_HOST, "its arrays overlap");
            *added = (held + row_lengths[at] - 1) / row_lengths[at];
            room = *added++ * row_lengths[at];
            *added++ = held;
        }
        if (room > INT64_MAX / 32)
            return lm_fail(LM_REFUSED, "`%s` is too large", lm_array_names[at]);
        call->held_bytes[at] = lm_is_used[at] ? held * lm_arrays[at].element_bytes : 0;
        call->room_bytes[at] = lm_is_used[at] ? room * lm_arrays[at].element_bytes : 0;
    }
    *added++ = lm_multiprocessors(call->card);
    memcpy(call->scalars, scalars, LM_SCALAR_COUNT * sizeof *scalars);
    for (int at = 0; at < added - call->added; at++)
        call->scalars[LM_SCALAR_COUNT + at] = &call->added[at];
    return LM_DONE;
}

static int lm_choose(struct lm_call *call, bool is_aligned)
{
    int status = lm_next_schedule(call->card, call->scalars, is_aligned, &lm_outcome.schedule);
    return status == LM_FOR_THE_HOST ? lm_fail(status, "the sizes do not pass its guards") : status;
}

static int lm_with_copies(struct lm_call *call, void *const *arrays)
{
    const cudaStream_t stream = cudaStreamPerThread;
    void *copies[LM_ARRAY_COUNT + 1] = {0};
    int status = lm_choose(call, true);
    for (int at = 0; !status && at < LM_ARRAY_COUNT; at++) {
        status = lm_allocate(call->card, stream, &copies[at], call->room_bytes[at] + LM_PACK_BYTES);
        if (!status && call->held_bytes[at])
            status = lm_checked(cudaMemcpyAsync(copies[at], arrays[at], call->held_bytes[at], cudaMemcpyHostToDevice, stream),
                                "copying to the card");
    }
    status = status ? status : lm_start(call->card, stream, call->scalars, copies, true, &lm_outcome.schedule);
    status = status ? status : lm_checked(cudaStreamSynchronize(stream), "running the kernel");
    for (int at = 0; at < LM_ARRAY_COUNT; at++) {
        if (!status && lm_arrays[at].is_written && call->held_bytes[at])
            status = lm_checked(cudaMemcpyAsync(arrays[at], copies[at], call->held_bytes[at], cudaMemcpyDeviceToHost, stream),
                                "copying from the card");
        lm_free(call->card, stream, copies[at]);
    }
    cudaError_t error = cudaStreamSynchronize(stream);
    return status ? status : lm_checked(error, "copying from the card");
}

static int lm_in_place(struct lm_call *call, void *const *arrays)
{
    bool is_aligned = true;
    for (int at = 0; at < LM_ARRAY_COUNT; at++) {
        struct cudaPointerAttributes attributes;
        if (!call->held_bytes[at])
            continue;
        int status = lm_checked(cudaPointerGetAttributes(&attributes, arrays[at]), "looking at an array");
        if (status)
            return status;
        if (attributes.devicePointer != arrays[at])
            return lm_fail(LM_REFUSED, "`%s` is not on the card", lm_array_names[at]);
        is_aligned &= (uintptr_t)arrays[at] % LM_PACK_BYTES == 0;
    }
    int status = lm_choose(call, is_aligned);
    return status ? status : lm_start(call->card, lm_outcome.stream, call->scalars, arrays, is_aligned, &lm_outcome.schedule);
}

static void lm_report(int status)
{
    void (*handler)(int, const char *) = lm_on_error;
    if (!handler)
        fprintf(stderr, "%s: %s\n", LM_FUNCTION_NAME, lm_message()), abort();
    handler(status, lm_message());
}

static bool lm_tuned(void *const *scalars, void *const *arrays, const long long *rooms)
{
    struct lm_call call;
    int status = lm_prepare(&call, scalars, arrays, rooms);
    if (!status)
        status = lm_outcome.is_on_card ? lm_in_place(&call, arrays) : lm_with_copies(&call, arrays);
    if (status == LM_FOR_THE_HOST && (lm_outcome.is_on_card || !LM_HAS_ORIGINAL))
        status = LM_REFUSED;
    if ((lm_outcome.status = status))
        lm_outcome.schedule = NULL;
    if (status && status != LM_FOR_THE_HOST && !lm_outcome.is_on_card)
        lm_report(status);
    return status != LM_FOR_THE_HOST;
}

static const char *attempt(void *const *scalars, const struct loopmill_place *places);

/* The entry calls this in place of `loopmill_call`. */
__attribute__((visibility("hidden"))) int loopmill_call_from_host(void *const *scalars, const struct loopmill_place *places,
                                                                  int has_original)
{
    lm_outcome = (struct lm_outcome){0};
    const char *obstacle = attempt(scalars, places);
    if (obstacle && !has_original)
        lm_report(lm_fail(LM_REFUSED, "%s, and this library does not have the original code", obstacle));
    return !obstacle || !has_original;
}

static int lm_call_on_card(void *const *scalars, const struct loopmill_place *given, void *stream)
{
    /* Empty arrays may share an address, as those from cudaMalloc do. */
    static _Alignas(LM_PACK_BYTES) char apart[LM_ARRAY_COUNT + 1][LM_PACK_BYTES];
    struct loopmill_place places[LM_ARRAY_COUNT + 1];
    struct lm_reach reaches[LM_ARRAY_COUNT + 1];
    const bool is_measured = lm_reach(scalars, reaches);
    for (int at = 0; at < LM_ARRAY_COUNT; at++) {
        places[at] = given[at];
        if (is_measured && !lm_arrays[at].is_unbounded && reaches[at].most == 0 && reaches[at].length == 0)
            places[at].object = places[at].first = apart[at];
    }
    lm_outcome = (struct lm_outcome){.is_on_card = true, .stream = stream};
    const char *obstacle = attempt(scalars, places);
    return obstacle ? lm_fail(LM_REFUSED, "%s", obstacle) : lm_outcome.status;
}

@ON_CARD@

int @NAME@_cuda_size(const void *array, size_t bytes)
{
    return lm_tell(array, bytes);
}

int @NAME@_cuda_trim(void)
{
    struct lm_card *card;
    int status = lm_current_card(&card);
    return status ? status : lm_trim(card);
}

void @NAME@_cuda_on_error(void (*handler)(int status, const char *message))
{
    lm_on_error = handler;
}

const char *@NAME@_cuda_message(void)
{
    return lm_message();
}

const char *@NAME@_cuda_schedule(void)
{
    return lm_outcome.schedule ? lm_outcome.schedule->name : "C";
}
