/* CUDA's runtime on the emulator's driver. All work is done at once, and one launch at a time.
   `LOOPMILL_EMULATOR_SHARED` and `LOOPMILL_EMULATOR_MEMORY` give the card fewer bytes of either. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cuda_runtime_api.h"

int cuDeviceGetAttribute(int *value, int which, int device);
int cuMemAlloc_v2(void **address, size_t bytes);
int cuLaunchKernel(const void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **);
int cuLaunchCooperativeKernel(const void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **);

enum { MOST_ALLOCATIONS = 1024, PAGE_BYTES = 4096 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allocation { char *start; size_t bytes; } allocations[MOST_ALLOCATIONS];
static size_t allocated;

static size_t limit(const char *variable, size_t usual)
{
    return getenv(variable) ? strtoull(getenv(variable), 0, 10) : usual;
}

static cudaError_t unlocked(cudaError_t error)
{
    pthread_mutex_unlock(&lock);
    return error;
}

#define LOCKED(error) (pthread_mutex_lock(&lock), unlocked(error))

static struct allocation *holding(const void *pointer, size_t bytes)
{
    for (struct allocation *own = allocations; own < allocations + MOST_ALLOCATIONS; own++)
        if (own->start && (uintptr_t)pointer - (uintptr_t)own->start < own->bytes && (char *)pointer + bytes <= own->start + own->bytes)
            return own;
    return 0;
}

static cudaError_t allocate(void **memory, size_t bytes)
{
    struct allocation *own = allocations;
    while (own < allocations + MOST_ALLOCATIONS && own->start)
        own++;
    if (own == allocations + MOST_ALLOCATIONS || allocated + bytes > limit("LOOPMILL_EMULATOR_MEMORY", SIZE_MAX) || cuMemAlloc_v2(memory, bytes))
        return cudaErrorMemoryAllocation;
    *own = (struct allocation){*memory, bytes};
    allocated += bytes;
    return cudaSuccess;
}

/* Its pages can never be touched again. */
static cudaError_t release(void *memory)
{
    struct allocation *own = holding(memory, 0);
    if (!own || own->start != memory)
        abort();
    size_t before = (uintptr_t)memory % PAGE_BYTES;
    mmap(own->start - before, before + own->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    allocated -= own->bytes, own->start = 0;
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error) { return error == cudaErrorNoDevice ? "no CUDA-capable device is detected" : "refused by the emulator"; }
cudaError_t cudaGetLastError(void) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize(void) { return cudaSuccess; }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) { return *stream = malloc(flags), cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return cudaSuccess; }
cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties) { return *pool = (void *)allocations, cudaSuccess; }
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, int which, void *value) { return cudaSuccess; }
/* Once all calls have ended, what is left has leaked. */
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t kept) { return LOCKED(allocated ? cudaErrorInvalidValue : cudaSuccess); }
cudaError_t cudaMalloc(void **memory, size_t bytes) { return LOCKED(allocate(memory, bytes)); }
cudaError_t cudaFree(void *memory) { return LOCKED(release(memory)); }
cudaError_t cudaMallocFromPoolAsync(void **memory, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) { return cudaMalloc(memory, bytes); }
cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream) { return cudaFree(memory); }
cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *kernel) { return attributes->sharedSizeBytes = 0, cudaSuccess; }

cudaError_t cudaGetDevice(int *number)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    *number = 0;
    return visible && !*visible ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr which, int number)
{
    cuDeviceGetAttribute(value, which, number);
    *value = which == cudaDevAttrMaxSharedMemoryPerBlockOptin ? limit("LOOPMILL_EMULATOR_SHARED", 227 << 10) : which == cudaDevAttrMemoryPoolsSupported ? 1 : *value;
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *kernel, int which, int value)
{
    return (size_t)value <= limit("LOOPMILL_EMULATOR_SHARED", 227 << 10) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer)
{
    return LOCKED((attributes->devicePointer = holding(pointer, 0) ? (void *)pointer : 0, cudaSuccess));
}

cudaError_t cudaMemsetAsync(void *memory, int byte, size_t bytes, cudaStream_t stream)
{
    return LOCKED(holding(memory, bytes) ? (memset(memory, byte, bytes), cudaSuccess) : cudaErrorInvalidValue);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    const void *on_card = kind == cudaMemcpyDeviceToHost ? from : to;
    return LOCKED(!bytes || holding(on_card, bytes) ? (memcpy(to, from, bytes), cudaSuccess) : cudaErrorInvalidValue);
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream)
{
    return LOCKED(cuLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, 0, arguments, 0));
}

cudaError_t cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream)
{
    return LOCKED(cuLaunchCooperativeKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, 0, arguments));
}
