/* What every generated kernel may use. */
#define LM_INLINE __device__ __forceinline__
#define LM_ALL 0xffffffffu

extern __shared__ __align__(16) char lm_shared[];

/* The first check that fails. The others still see zero. Resident blocks count their `arrivals` at barriers. */
struct lm_record { int site_after; unsigned arrivals; long long detail; };

#define LM_FAULT(site, value) do { \
    if (atomicCAS(&lm_faults->site_after, 0, (site) + 1) == 0) lm_faults->detail = (value); \
    asm("exit;"); \
} while (0)

template <class T, int N> struct alignas(N * sizeof(T)) lm_pack { T at[N]; };

template <int N, class T> LM_INLINE lm_pack<T, N> lm_load(const T *from) { return *(const lm_pack<T, N> *)from; }
template <int N, class T> LM_INLINE void lm_store(T *to, lm_pack<T, N> pack) { *(lm_pack<T, N> *)to = pack; }

/* Sends for a pack, to shared memory. Older cards, and packs that are too small, fetch it at once. */
template <int N, class T> LM_INLINE void lm_start_copy(T *to, const T *from)
{
#if __CUDA_ARCH__ >= 800
    const unsigned place = (unsigned)__cvta_generic_to_shared(to);
    if constexpr (N * sizeof(T) == 16)
        asm("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(place), "l"(from) : "memory");
    else if constexpr (N * sizeof(T) >= 4)
        asm("cp.async.ca.shared.global [%0], [%1], %2;" : : "r"(place), "l"(from), "n"(N * sizeof(T)) : "memory");
    else
#endif
        lm_store<N>(to, lm_load<N>(from));
}

/* Ends a group of copies, and waits for all groups but the `latest`. */
template <int latest> LM_INLINE void lm_await_copies()
{
#if __CUDA_ARCH__ >= 800
    asm("cp.async.commit_group; cp.async.wait_group %0;" : : "n"(latest) : "memory");
#endif
}

template <class T> LM_INLINE T lm_min(T a, T b) { return a < b ? a : b; }
LM_INLINE int lm_clamp(int x, int least, int most) { return lm_min(x > least ? x : least, most); }
LM_INLINE int lm_wrap(int x, int period) { return x % period < 0 ? x % period + period : x % period; }
/* For a period that is no constant, by which a division would take long. */
LM_INLINE int lm_wrap_near(int x, int period) { return (unsigned)x < (unsigned)period ? x : lm_wrap(x, period); }
LM_INLINE bool lm_within(int x, int start, int end) { return (x >= start) & (x < end); }

/* `x` of the thread `by` places further along its row of `width`. */
template <int by, int width, class T> LM_INLINE T lm_beside(T x)
{
    return (T)(by < 0 ? __shfl_up_sync(LM_ALL, +x, -by, width) : __shfl_down_sync(LM_ALL, +x, by, width));
}

template <class T, class Combine> LM_INLINE T lm_gather_warp(T x, Combine combine)
{
    for (int apart = 16; apart > 0; apart /= 2)
        x = combine(x, (T)__shfl_xor_sync(LM_ALL, +x, apart));
    return x;
}

/* Every thread of the block gets the same bits. */
template <int threads, class T, class Combine> LM_INLINE T lm_gather(T x, Combine combine)
{
    __shared__ T parts[32];
    x = lm_gather_warp(x, combine);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        parts[threadIdx.x / 32] = x;
    __syncthreads();
    if constexpr (threads >= 256 && (threads & (threads - 1)) == 0) {
        x = parts[threadIdx.x % (threads / 32)];
        for (int apart = threads / 64; apart > 0; apart /= 2)
            x = combine(x, (T)__shfl_xor_sync(LM_ALL, +x, apart));
        return (T)__shfl_sync(LM_ALL, +x, 0);
    }
    x = parts[0];
    for (int warp = 1; warp < threads / 32; warp++)
        x = combine(x, parts[warp]);
    return x;
}
