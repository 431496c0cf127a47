/* CUDA's built-ins, for a C++ compiler. `threads.c` runs the threads. */
#include <math.h>
#include <string.h>

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
/* A thread of the system runs one block at a time. Unlike `static`, this may follow `extern`. */
#define __shared__ thread_local
#define asm(...) emulator_assembly(#__VA_ARGS__)

extern "C" {
extern struct { unsigned x; } threadIdx, blockIdx, gridDim;
void __syncthreads(void);
void emulator_assembly(const char *text);
unsigned long long emulator_shuffle(unsigned long long bits, unsigned lane);
}

/* Weak, since a library has several sources. */
__attribute__((weak)) thread_local __align__(16) char lm_shared[256 << 10];
extern "C" __attribute__((weak)) char *emulator_shared() { return lm_shared; }

template <class T> T emulator_from(T x, unsigned lane)
{
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &x, sizeof x);
    bits = emulator_shuffle(bits, lane % 32);
    __builtin_memcpy(&x, &bits, sizeof x);
    return x;
}

template <class T> T __shfl_sync(unsigned, T x, int lane) { return emulator_from(x, lane); }
template <class T> T __shfl_xor_sync(unsigned, T x, int mask) { return emulator_from(x, threadIdx.x ^ mask); }
template <class T> T __shfl_up_sync(unsigned, T x, unsigned by, unsigned width)
{
    return emulator_from(x, threadIdx.x % width >= by ? threadIdx.x - by : threadIdx.x);
}
template <class T> T __shfl_down_sync(unsigned, T x, unsigned by, unsigned width)
{
    return emulator_from(x, threadIdx.x % width + by < width ? threadIdx.x + by : threadIdx.x);
}

inline void __syncwarp() { emulator_shuffle(0, 0); }

inline int __syncthreads_count(int vote)
{
    static thread_local int votes;
    __syncthreads();
    votes = 0;
    __syncthreads();
    votes += vote != 0;
    __syncthreads();
    return votes;
}

inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) > 0; }

/* Between its shuffles and barriers each thread runs alone. */
inline unsigned __activemask() { return 1u << threadIdx.x % 32; }
inline unsigned __match_any_sync(unsigned active, unsigned long long) { return active; }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline float rsqrtf(float x) { return 1 / sqrt((double)x); }

template <class T, class U> T atomicCAS(T *at, U expected, U value)
{
    T old = *at;
    *at = old == expected ? value : old;
    return old;
}

template <class T, class U> T atomicAdd(T *at, U more)
{
    T old = *at;
    *at += more;
    return old;
}

template <class... Parameters> struct emulator_call;
template <> struct emulator_call<> {
    template <class Kernel, class... Taken> static void with(Kernel kernel, void **, Taken... taken) { kernel(taken...); }
};
template <class First, class... Rest> struct emulator_call<First, Rest...> {
    template <class Kernel, class... Taken> static void with(Kernel kernel, void **arguments, Taken... taken)
    {
        emulator_call<Rest...>::with(kernel, arguments + 1, taken..., *(First *)*arguments);
    }
};
template <class... Parameters> void emulator_enter(void (*kernel)(Parameters...), void **arguments)
{
    emulator_call<Parameters...>::with(kernel, arguments);
}

/* A kernel as the driver knows it. */
template <auto kernel> void emulator_entry(void **arguments) { emulator_enter(kernel, arguments); }
struct emulator_kernel { void (*entry)(void **); char *(*shared)(); };
template <auto kernel> const emulator_kernel emulator_function = {emulator_entry<kernel>, emulator_shared};
