// What the baselines share. They have a thread for each cell and a launch for each nest, swap pointers instead of
// copying back, and reduce by shuffles with one atomic a block. Their arrays are on the card.
#include <cmath>
#include <cstdlib>
#include <utility>

constexpr int BLOCK = 256;
// A grid that strides over its cells has this many blocks.
constexpr int STRIDING = 1056;
const dim3 PATCH(32, 8);

inline int blocks(long cells) { return (cells + BLOCK - 1) / BLOCK; }
inline dim3 patches(int rows, int cols, int planes = 1) { return dim3((cols + 31) / 32, (rows + 7) / 8, planes); }

#define CELL(i, n) const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i >= (n)) return
#define CELL2(i, j, rows, cols) const int i = blockIdx.y * 8 + threadIdx.y; CELL(j, cols); if (i >= (rows)) return
#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

// It is allocated by the warm-up run.
#define SCRATCH(T, name, count) static T *name##_kept = (T *)allocate((size_t)(count) * sizeof(T)); T *name = name##_kept

template <class T> __device__ void add_up(T *total, T x)
{
    __shared__ T parts[32];
    const int thread = threadIdx.y * blockDim.x + threadIdx.x;
    for (int apart = 16; apart > 0; apart /= 2)
        x += __shfl_down_sync(~0u, x, apart);
    if (thread % 32 == 0)
        parts[thread / 32] = x;
    __syncthreads();
    if (thread == 0) {
        for (int warp = 1; warp < blockDim.x * blockDim.y / 32; warp++)
            x += parts[warp];
        atomicAdd(total, x);
    }
    __syncthreads();
}

template <class T> T fetch(const T *from)
{
    T value;
    cudaMemcpy(&value, from, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}

template <class T> void clear(T *to, size_t count) { cudaMemsetAsync(to, 0, count * sizeof(T)); }
template <class T> void copy(T *to, const T *from, size_t count) { cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault); }

extern "C" void *allocate(size_t bytes)
{
    void *memory;
    return cudaMalloc(&memory, bytes) ? nullptr : memory;
}

extern "C" int release(void *memory) { return cudaFree(memory); }
extern "C" int transfer(void *to, const void *from, size_t bytes) { return cudaMemcpy(to, from, bytes, cudaMemcpyDefault); }
extern "C" int finish() { return cudaDeviceSynchronize() | cudaGetLastError(); }
