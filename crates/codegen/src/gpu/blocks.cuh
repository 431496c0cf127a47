/* What threads and blocks do together outside streams. */

/* Waits for all blocks, which must be resident. Ends them if a check has failed, even in the thread that would wait. */
LM_INLINE void lm_meet(lm_record *faults)
{
    bool goes_on = false;
    __syncthreads();
    if (threadIdx.x == 0) {
        /* The last to arrive flips the highest bit, and leaves the others as they were. */
        asm("fence.acq_rel.gpu;" : : : "memory");
        const unsigned before = atomicAdd(&faults->arrivals, blockIdx.x == 0 ? 0x80000001u - gridDim.x : 1);
        unsigned long long seen;
        do {
            asm("// waits for other blocks" : : : "memory");
            seen = *(volatile unsigned long long *)faults;
            goes_on = (unsigned)seen == 0;
        } while (goes_on && ((unsigned)(seen >> 32) ^ before) >> 31 == 0);
        asm("fence.acq_rel.gpu;" : : : "memory");
    }
    if (!__syncthreads_or(goes_on))
        asm("exit;");
}

template <int bytes> struct lm_word { typedef unsigned type; };
template <> struct lm_word<8> { typedef unsigned long long type; };

template <class To, class From> LM_INLINE To lm_bits(From from)
{
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

/* Gathers `x` into `*at`, atomically. The card's own float addition takes subnormals for zero. */
template <bool adds, class T, class Combine> LM_INLINE void lm_update(T *at, T x, Combine combine)
{
    typedef typename lm_word<sizeof(T)>::type Word;
    if constexpr (adds && (T)0.5 == 0) {
        atomicAdd((Word *)at, (Word)x);
    } else if (adds && (sizeof(T) == 8 || fabsf(x) >= 0x1p-100f)) {
        if constexpr ((T)0.5 != 0)
            atomicAdd(at, x);
    } else {
        for (Word seen = *(volatile Word *)at, expected = ~seen; seen != expected;) {
            const Word next = lm_bits<Word>(combine(lm_bits<T>(expected = seen), x));
            if (next != seen)
                seen = atomicCAS((Word *)at, seen, next);
        }
    }
}

/* As `lm_update`, but the threads of a warp that have one place send their shares together. */
template <bool adds, class T, class Combine> LM_INLINE void lm_scatter(T *at, T x, Combine combine)
{
    const unsigned peers = __match_any_sync(__activemask(), (unsigned long long)at);
    T total = x;
    for (unsigned others = peers & (peers - 1); others; others &= others - 1)
        total = combine(total, (T)__shfl_sync(peers, x, __ffs(others) - 1));
    if (threadIdx.x % 32 == __ffs(peers) - 1)
        lm_update<adds>(at, total, combine);
}

template <int threads, class T> LM_INLINE void lm_fill(T *to, int length, T x)
{
    __syncthreads();
    for (int at = threadIdx.x; at < length; at += threads)
        to[at] = x;
    __syncthreads();
}

/* Gathers a block's interleaved copies of an array into it. */
template <bool adds, int threads, int copies, class T, class Combine>
LM_INLINE void lm_flush(T *to, const T *from, int length, T nothing, Combine combine)
{
    typedef typename lm_word<sizeof(T)>::type Word;
    __syncthreads();
    for (unsigned at = threadIdx.x; at < length; at += threads) {
        T total = nothing;
        for (unsigned copy = 0; copy < copies; copy++)
            total = combine(total, from[at * copies + (at + copy) % copies]);
        if (lm_bits<Word>(total) != lm_bits<Word>(nothing))
            lm_update<adds>(to + at, total, combine);
    }
}

template <class T, int N> struct lm_row { T at[N]; };

template <int N, class T> LM_INLINE lm_row<T, N> lm_run(const T *from)
{
    lm_row<T, N> run;
#pragma unroll
    for (int at = 0; at < N; at++)
        run.at[at] = from[at];
    return run;
}

/* `x` of the thread so many places `up`, or `beyond` if that is in another warp. */
template <int up, class T> LM_INLINE T lm_from_above(T x, T beyond)
{
    const T above = lm_beside<-up, 32>(x);
    return threadIdx.x % 32 < up ? beyond : above;
}
