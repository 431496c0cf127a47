/* Working memory for generated CPU code. */
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

#define LM_INLINE static inline __attribute__((always_inline, unused))

#define LM_FAULT(site, detail) lm_fault(site, detail)

/* Keeps the C compiler from vectorising the loop that it stands in. */
#define LM_SCALAR __asm__ __volatile__("")

/* Of an array's extents. It saturates, and an extent below 0 counts as 0. */
LM_INLINE long long lm_times(long long bytes, long long extent)
{
    return extent <= 0 ? 0 : __builtin_mul_overflow(bytes, extent, &bytes) ? INT64_MAX : bytes;
}

/* `bytes` bytes after an offset of `skew`, which keeps arrays of one size out of each other's cache sets. */
__attribute__((unused)) static void *lm_allocate(unsigned long long bytes, size_t skew)
{
    const size_t huge_page = 2 << 20;
    /* In whole huge pages, since the rest of one would be faulted in by hundreds of small ones. */
    const size_t unit = bytes >= huge_page ? huge_page : 64, size = (bytes + skew + unit - 1) / unit * unit;
    void *start;
    if (bytes > SIZE_MAX / 2 || posix_memalign(&start, unit, size))
        lm_fault(-1, bytes);
#ifdef MADV_HUGEPAGE
    if (bytes >= huge_page)
        madvise(start, size, MADV_HUGEPAGE);
#endif
    return (char *)start + skew;
}
