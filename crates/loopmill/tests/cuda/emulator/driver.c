/* The calls of CUDA's driver that Loopmill makes. A module is a shared library, after its length. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, INVALID_IMAGE = 200, NOT_FOUND = 500 };
enum { MULTIPROCESSORS = 16, L2_BYTES = 38, MAJOR = 75, SHARED_BYTES = 81, MOST_RESIDENT = 4 };
static const size_t MEMORY_BYTES = (size_t)2 << 30, MOST_SHARED_BYTES = 227 << 10, GUARD_BYTES = 1 << 20;

struct function { void (*entry)(void **); char *(*shared)(void); };
void emulator_launch(struct function *function, unsigned blocks, unsigned count, unsigned bytes, void **given, int resident);

int cuInit(unsigned flags) { return flags ? INVALID_VALUE : SUCCESS; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return SUCCESS; }
int cuDeviceGetName(char *name, int length, int device) { snprintf(name, length, "Emulator %d", device); return SUCCESS; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = MEMORY_BYTES; return device; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { *free = *total = MEMORY_BYTES; return SUCCESS; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = (void *)&MEMORY_BYTES; return device; }
int cuCtxSetCurrent(void *context) { return context ? SUCCESS : INVALID_VALUE; }
int cuCtxSynchronize(void) { return SUCCESS; }
int cuGetErrorString(int error, const char **text) { *text = error ? "refused by the emulator" : "no error"; return SUCCESS; }

int cuDeviceGetAttribute(int *value, int which, int device)
{
    *value = which == MULTIPROCESSORS ? MOST_RESIDENT : which == L2_BYTES ? 1 << 20 : which == MAJOR ? 9 : which == SHARED_BYTES ? 228 << 10 : 0;
    return device;
}

/* It starts as rubbish, and ends within 16 bytes of pages that cannot be touched. */
int cuMemAlloc_v2(char **address, size_t bytes)
{
    size_t used = (bytes + 15) / 16 * 16, open = (used + GUARD_BYTES - 1) / GUARD_BYTES * GUARD_BYTES;
    if (bytes > MEMORY_BYTES)
        return OUT_OF_MEMORY;
    char *start = mmap(0, open + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + GUARD_BYTES, open, PROT_READ | PROT_WRITE))
        return OUT_OF_MEMORY;
    *address = memset(start + GUARD_BYTES + open - used, 0x7b, used);
    return SUCCESS;
}

int cuMemsetD8_v2(void *to, unsigned char byte, size_t bytes) { memset(to, byte, bytes); return SUCCESS; }
int cuMemcpyHtoD_v2(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); return SUCCESS; }
int cuMemcpyDtoH_v2(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); return SUCCESS; }
int cuMemcpyDtoD_v2(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); return SUCCESS; }

int cuModuleLoadData(void **module, const char *image)
{
    char path[64];
    int64_t bytes;
    int file = memfd_create("module", 0);
    memcpy(&bytes, image, sizeof bytes);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    *module = write(file, image + sizeof bytes, bytes) == bytes ? dlopen(path, RTLD_NOW) : 0;
    return *module ? SUCCESS : INVALID_IMAGE;
}

int cuModuleGetFunction(struct function **function, void *module, const char *name)
{
    char entry[64];
    snprintf(entry, sizeof entry, "enter_%s", name);
    *function = malloc(sizeof **function);
    **function = (struct function){dlsym(module, entry), dlsym(module, "emulator_shared")};
    return (*function)->entry ? SUCCESS : NOT_FOUND;
}

int cuFuncSetAttribute(struct function *function, int which, int value)
{
    return function && which && (size_t)value <= MOST_SHARED_BYTES ? SUCCESS : INVALID_VALUE;
}

int cuLaunchKernel(struct function *function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned threads,
                   unsigned threads_y, unsigned threads_z, unsigned shared, void *stream, void **arguments, void **extra)
{
    int is_plain = blocks_y * blocks_z * threads_y * threads_z == 1 && !stream && !extra;
    if (!is_plain || blocks < 1 || blocks > INT32_MAX || threads < 1 || threads > 1024)
        return INVALID_VALUE;
    emulator_launch(function, blocks, threads, shared, arguments, 0);
    return SUCCESS;
}

int cuLaunchCooperativeKernel(struct function *function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                              unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared, void *stream,
                              void **arguments)
{
    int is_plain = blocks_y * blocks_z * threads_y * threads_z == 1 && !stream;
    if (!is_plain || blocks < 1 || blocks > MOST_RESIDENT || threads < 1 || threads > 1024)
        return INVALID_VALUE;
    emulator_launch(function, blocks, threads, shared, arguments, 1);
    return SUCCESS;
}
