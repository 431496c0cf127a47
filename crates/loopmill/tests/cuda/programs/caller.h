/* What the programs that call a library share. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(holds, ...) ((holds) ? (void)0 : (fprintf(stderr, "line %d: ", __LINE__), fprintf(stderr, __VA_ARGS__), exit(9)))
#define SURELY(call) EXPECT((call) == 0, "%s has failed", #call)

static float *filled(size_t count)
{
    float *array = malloc(count * sizeof *array + 1);
    for (size_t at = 0; at < count; at++)
        array[at] = at * 2654435761u % 1009 / 1009.0f;
    return array;
}

static void *sent(const void *array, size_t bytes, cudaStream_t stream)
{
    void *copy;
    SURELY(cudaMalloc(&copy, bytes + 1));
    SURELY(cudaMemcpyAsync(copy, array, bytes, cudaMemcpyHostToDevice, stream));
    return copy;
}

static void fetch_and_free(void *array, void *copy, size_t bytes, cudaStream_t stream)
{
    SURELY(cudaMemcpyAsync(array, copy, bytes, cudaMemcpyDeviceToHost, stream));
    SURELY(cudaStreamSynchronize(stream));
    SURELY(cudaFree(copy));
}
