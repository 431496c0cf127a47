/* The card behind @NAME@(), which needs none of this. A call uses the calling thread's current CUDA device.
   An int is 0 when all went well, 1 for refused arguments or a failed check, 4 if there is no card for the library,
   and 6 if CUDA has failed. */
#ifndef LOOPMILL_@NAME@_CUDA_H
#define LOOPMILL_@NAME@_CUDA_H
#include <stdbool.h>
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif

/* For arrays that are on the card; each member of an array of structs is an array of its own. `stream` is a
   cudaStream_t, or NULL. The work is queued there, and may still be running when the call returns. */
@ON_CARD@;

/* Tells the size behind a bare pointer, on the host or the card, where the kernel's loops do not show it.
   0 bytes forget it, which must happen before the array is freed. */
int @NAME@_cuda_size(const void *array, size_t bytes);
/* Waits for the card, and gives back the memory that is kept there from call to call. */
int @NAME@_cuda_trim(void);

/* A call of @NAME@() that fails prints why and aborts, unless there is a handler. It then returns. */
void @NAME@_cuda_on_error(void (*handler)(int status, const char *message));
/* Of this thread's last failure. */
const char *@NAME@_cuda_message(void);
/* The schedule that ran in this thread's last call, or "C" if that was the original code on the host. */
const char *@NAME@_cuda_schedule(void);

#ifdef __cplusplus
}
#endif
#endif
