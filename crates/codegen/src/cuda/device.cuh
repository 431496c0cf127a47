/* What every generated kernel may use. */
#define LM_INLINE __device__ __forceinline__
#define LM_ALL 0xffffffffu

extern __shared__ __align__(16) char lm_shared[];

/* The first check that fails. The others still see zero. */
struct lm_record { int site_after; long long detail; };

#define LM_FAULT(site, value) do { \
    if (atomicCAS(&lm_faults->site_after, 0, (site) + 1) == 0) lm_faults->detail = (value); \
    asm("exit;"); \
} while (0)

template <class T, int N> struct alignas(N * sizeof(T)) lm_pack { T at[N]; };

template <int N, class T> LM_INLINE lm_pack<T, N> lm_load(const T *from) { return *(const lm_pack<T, N> *)from; }
template <int N, class T> LM_INLINE void lm_store(T *to, lm_pack<T, N> pack) { *(lm_pack<T, N> *)to = pack; }

template <class T> LM_INLINE T lm_min(T a, T b) { return a < b ? a : b; }
LM_INLINE int lm_clamp(int x, int least, int most) { return lm_min(x > least ? x : least, most); }
LM_INLINE int lm_wrap(int x, int period) { return x % period < 0 ? x % period + period : x % period; }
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
    x = parts[0];
    for (int warp = 1; warp < threads / 32; warp++)
        x = combine(x, parts[warp]);
    return x;
}
