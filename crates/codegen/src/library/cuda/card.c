/* A card's memory, and the services for a schedule's program. Calls share nothing but what is known of each card. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "card.h"

/* A workspace begins with the record of a failed check. */
enum { RECORD_BYTES = 16 };

struct lm_card {
    int number, multiprocessors;
    /* It keeps memory from call to call. Some cards have none. */
    cudaMemPool_t pool;
    struct lm_card *next;
    enum { UNTRIED, FITS, IS_TOO_LARGE } schedules[];
};

struct run {
    const struct lm_card *card;
    const struct lm_schedule *schedule;
    cudaStream_t stream;
    volatile int status;
    jmp_buf after_fault;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct lm_card *cards;
static _Thread_local char message[1024];
static _Thread_local struct run *running;

int lm_fail(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return status;
}

const char *lm_message(void)
{
    return message;
}

int lm_checked(cudaError_t error, const char *doing)
{
    if (error == cudaSuccess)
        return LM_DONE;
    /* Or else the caller's own next check would find it. */
    cudaGetLastError();
    if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction)
        return lm_fail(LM_MISSING, "the library has no code for this card: build it with the card's ARCHITECTURES");
    return lm_fail(LM_FAILED, "CUDA failed while %s: %s", doing, cudaGetErrorString(error));
}

static cudaError_t describe(struct lm_card *card)
{
    struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned};
    uint64_t kept = UINT64_MAX;
    int has_pools = 0;
    properties.location.type = cudaMemLocationTypeDevice, properties.location.id = card->number;
    cudaError_t error = cudaDeviceGetAttribute(&card->multiprocessors, cudaDevAttrMultiProcessorCount, card->number);
    error = error ? error : cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, card->number);
    if (error || !has_pools)
        return error;
    error = cudaMemPoolCreate(&card->pool, &properties);
    return error ? error : cudaMemPoolSetAttribute(card->pool, cudaMemPoolAttrReleaseThreshold, &kept);
}

static int find(int number, struct lm_card **found)
{
    for (*found = cards; *found; *found = (*found)->next)
        if ((*found)->number == number)
            return LM_DONE;
    struct lm_card *card = calloc(1, sizeof *card + lm_schedule_count * sizeof *card->schedules);
    if (!card)
        return lm_fail(LM_FAILED, "the host has no memory left");
    card->number = number, card->next = cards;
    int status = lm_checked(describe(card), "opening the card");
    if (status)
        free(card);
    else
        *found = cards = card;
    return status;
}

int lm_current_card(struct lm_card **card)
{
    int number;
    cudaError_t error = cudaGetDevice(&number);
    if (error)
        return lm_fail(LM_MISSING, "no CUDA card can be used: %s", cudaGetErrorString(error));
    pthread_mutex_lock(&lock);
    int status = find(number, card);
    pthread_mutex_unlock(&lock);
    return status;
}

long long lm_multiprocessors(const struct lm_card *card)
{
    return card->multiprocessors;
}

int lm_allocate(struct lm_card *card, cudaStream_t stream, void **memory, size_t bytes)
{
    cudaError_t error = card->pool ? cudaMallocFromPoolAsync(memory, bytes, card->pool, stream) : cudaMalloc(memory, bytes);
    int status = lm_checked(error, "allocating");
    if (status)
        *memory = NULL;
    return error == cudaErrorMemoryAllocation ? lm_fail(status, "the card has no room for %zu more bytes", bytes) : status;
}

void lm_free(struct lm_card *card, cudaStream_t stream, void *memory)
{
    if (memory)
        card->pool ? cudaFreeAsync(memory, stream) : cudaFree(memory);
}

int lm_trim(struct lm_card *card)
{
    int status = lm_checked(cudaDeviceSynchronize(), "running the kernel");
    return status || !card->pool ? status : lm_checked(cudaMemPoolTrimTo(card->pool, 0), "giving memory back");
}

/* A card may have less shared memory than the one that was planned for. */
static int try_schedule(struct lm_card *card, int number)
{
    const struct lm_schedule *schedule = &lm_schedules[number];
    int most = 0;
    cudaError_t error = cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, card->number);
    for (int at = 0; !error && at < schedule->function_count; at++) {
        struct cudaFuncAttributes attributes;
        uint32_t bytes = schedule->functions[at].shared_bytes;
        if ((error = cudaFuncGetAttributes(&attributes, schedule->kernels[at])))
            break;
        if (attributes.sharedSizeBytes + bytes > (size_t)most)
            return card->schedules[number] = IS_TOO_LARGE, LM_DONE;
        error = cudaFuncSetAttribute(schedule->kernels[at], cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    }
    card->schedules[number] = error ? UNTRIED : FITS;
    return lm_checked(error, "loading the code");
}

int lm_next_schedule(struct lm_card *card, void *const *scalars, bool is_aligned, const struct lm_schedule **schedule)
{
    for (int at = *schedule ? *schedule - lm_schedules + 1 : 0; at < lm_schedule_count; at++) {
        *schedule = &lm_schedules[at];
        if (((*schedule)->is_aligned && !is_aligned) || !(*schedule)->suits(scalars))
            continue;
        pthread_mutex_lock(&lock);
        int status = card->schedules[at] == UNTRIED ? try_schedule(card, at) : LM_DONE;
        bool fits = card->schedules[at] == FITS;
        pthread_mutex_unlock(&lock);
        if (status || fits)
            return status;
    }
    return LM_FOR_THE_HOST;
}

static bool launch(void *context, uint32_t number, uint32_t blocks, uint32_t threads, void **arguments)
{
    struct run *run = context;
    const struct lm_function *function = &run->schedule->functions[number];
    const void *kernel = run->schedule->kernels[number];
    const uint32_t at_once = run->card->multiprocessors, shared = function->shared_bytes;
    const dim3 grid = {function->is_resident && blocks > at_once ? at_once : blocks, 1, 1}, block = {threads, 1, 1};
    cudaError_t error = function->is_resident ? cudaLaunchCooperativeKernel(kernel, grid, block, arguments, shared, run->stream)
                                              : cudaLaunchKernel(kernel, grid, block, arguments, shared, run->stream);
    return !(run->status = lm_checked(error, "starting a kernel"));
}

static bool read_workspace(void *context, void *to, uint64_t from, uint64_t bytes)
{
    struct run *run = context;
    cudaError_t error = cudaMemcpyAsync(to, (void *)(uintptr_t)from, bytes, cudaMemcpyDeviceToHost, run->stream);
    return !(run->status = lm_checked(error ? error : cudaStreamSynchronize(run->stream), "running the kernel"));
}

static void end_at_fault(int32_t site, int64_t detail)
{
    running->status = lm_fail(LM_REFUSED, "%s (%lld)", running->schedule->checks[site], (long long)detail);
    longjmp(running->after_fault, 1);
}

static int start(struct lm_card *card, cudaStream_t stream, const struct lm_schedule *schedule, void *const *scalars,
                 void *const *arrays, void *workspace)
{
    struct run run = {.card = card, .schedule = schedule, .stream = stream};
    const struct lm_gpu gpu = {&run, (uintptr_t)workspace, launch, read_workspace};
    const lm_host host = {1, end_at_fault, &gpu};
    run.status = lm_checked(cudaMemsetAsync(workspace, 0, RECORD_BYTES, stream), "clearing memory");
    running = &run;
    if (!setjmp(run.after_fault))
        if (!run.status)
            schedule->program(scalars, arrays, &host);
    running = NULL;
    return run.status;
}

int lm_start(struct lm_card *card, cudaStream_t stream, void *const *scalars, void *const *arrays, bool is_aligned,
             const struct lm_schedule **schedule)
{
    void *workspace;
    int status;
    while ((status = lm_allocate(card, stream, &workspace, (*schedule)->workspace_bytes(scalars))))
        if (lm_next_schedule(card, scalars, is_aligned, schedule))
            return status;
    status = start(card, stream, *schedule, scalars, arrays, workspace);
    lm_free(card, stream, workspace);
    return status;
}
