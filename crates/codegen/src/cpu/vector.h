/* Vectors, from the compiler's own vector types. `bits` has a bit set for each lane that may touch memory.
   The few x86 instructions are written as assembly, since <immintrin.h> takes longer to read than a kernel. */

#ifdef __clang__
#define LM_SHUFFLE(indices, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define LM_SHUFFLE(indices, a, b, ...) __builtin_shuffle(a, b, (indices){__VA_ARGS__})
#endif

#define LM_ALL(lanes) (unsigned)((1ULL << (lanes)) - 1)

/* The bits of the lanes from `first` on and before `end`, in a vector that starts at 0. */
LM_INLINE unsigned lm_between(long long first, long long end, int lanes)
{
    return (end >= lanes ? LM_ALL(lanes) : LM_ALL(end)) & ~(first > 0 ? LM_ALL(first) : 0);
}

#define LM_VECTOR(V, T, lanes)                                                            \
    typedef T V __attribute__((vector_size(lanes * sizeof(T))));                          \
    typedef T V##_in_memory __attribute__((vector_size(lanes * sizeof(T)), aligned(1), may_alias)); \
    LM_INLINE V V##_splat(T x) { return x - (V){0}; }                                     \
    LM_INLINE V V##_load(const T *from) { return *(const V##_in_memory *)from; }

#define LM_MASKED_BY_LANE(V, T, lanes)                                                    \
    LM_INLINE V V##_load_some(const T *from, unsigned bits)                               \
    {                                                                                     \
        if (__builtin_expect(bits == LM_ALL(lanes), 1))                                   \
            return V##_load(from);                                                        \
        T some[lanes] = {0};                                                              \
        for (; bits; bits &= bits - 1)                                                    \
            some[__builtin_ctz(bits)] = from[__builtin_ctz(bits)];                        \
        return V##_load(some);                                                            \
    }                                                                                     \
    LM_INLINE void V##_store_some(T *to, V x, unsigned bits)                              \
    {                                                                                     \
        if (__builtin_expect(bits == LM_ALL(lanes), 1)) {                                 \
            *(V##_in_memory *)to = x;                                                     \
            return;                                                                       \
        }                                                                                 \
        T some[lanes];                                                                    \
        *(V##_in_memory *)some = x;                                                       \
        for (; bits; bits &= bits - 1)                                                    \
            to[__builtin_ctz(bits)] = some[__builtin_ctz(bits)];                          \
    }

/* Tests `mask`, whose lanes are 0 or -1, into bits. */
#define LM_BITS_BY_LANE(V, lanes)                                                         \
    LM_INLINE unsigned V##_bits(V mask)                                                   \
    {                                                                                     \
        unsigned bits = 0;                                                                \
        for (int lane = 0; lane < lanes; lane++)                                          \
            bits |= (unsigned)mask[lane] & 1u << lane;                                    \
        return bits;                                                                      \
    }

#define LM_SQRT_BY_LANE(V, lanes, function)                                               \
    LM_INLINE V V##_sqrt(V x)                                                             \
    {                                                                                     \
        for (int lane = 0; lane < lanes; lane++)                                          \
            x[lane] = function(x[lane]);                                                  \
        return x;                                                                         \
    }

/* The forms below are for vectors that fill one register of the machine that was planned for. */
#if defined(__AVX512VL__) && defined(__AVX512BW__) && defined(__AVX512DQ__)
#define LM_MASKED(V, T, lanes, size)                                                      \
    LM_INLINE V V##_load_some(const T *from, unsigned bits)                               \
    {                                                                                     \
        V x;                                                                              \
        __asm__("vmovdqu" #size " %1, %0%{%2%}%{z%}" : "=v"(x) : "m"(*(const V##_in_memory *)from), "Yk"(bits)); \
        return x;                                                                         \
    }                                                                                     \
    LM_INLINE void V##_store_some(T *to, V x, unsigned bits)                              \
    {                                                                                     \
        __asm__("vmovdqu" #size " %1, %0%{%2%}" : "+m"(*(V##_in_memory *)to) : "v"(x), "Yk"(bits)); \
    }
#define LM_BITS(V, lanes, integer, floating)                                              \
    LM_INLINE unsigned V##_bits(V mask)                                                   \
    {                                                                                     \
        unsigned bits;                                                                    \
        __asm__("vpmov" #integer "2m %1, %0" : "=k"(bits) : "v"(mask));                   \
        return bits;                                                                      \
    }
#else
#ifdef __AVX2__
/* AVX2 masks whole 32-bit words, and more slowly than it moves a full vector. */
#define LM_MASKED(V, T, lanes, size) LM_MASKED_##size(V, T, lanes)
#define LM_MASKED_8 LM_MASKED_BY_LANE
#define LM_MASKED_16 LM_MASKED_BY_LANE
#define LM_MASKED_64 LM_MASKED_32
#define LM_MASKED_32(V, T, lanes)                                                         \
    typedef int V##_words __attribute__((vector_size(sizeof(V))));                        \
    LM_INLINE V##_words V##_mask(unsigned bits)                                           \
    {                                                                                     \
        V##_words own;                                                                    \
        _Pragma("GCC unroll 8") for (unsigned word = 0; word < sizeof(V) / 4; word++)     \
            own[word] = 1 << word * 4 / sizeof(T);                                        \
        return (own & (int)bits) == own;                                                  \
    }                                                                                     \
    LM_INLINE V V##_load_some(const T *from, unsigned bits)                               \
    {                                                                                     \
        if (__builtin_expect(bits == LM_ALL(lanes), 1))                                   \
            return V##_load(from);                                                        \
        V x;                                                                              \
        __asm__("vmaskmovps %1, %2, %0" : "=x"(x) : "m"(*(const V##_in_memory *)from), "x"(V##_mask(bits)));\
        return x;                                                                         \
    }                                                                                     \
    LM_INLINE void V##_store_some(T *to, V x, unsigned bits)                              \
    {                                                                                     \
        if (__builtin_expect(bits == LM_ALL(lanes), 1))                                   \
            *(V##_in_memory *)to = x;                                                     \
        else                                                                              \
            __asm__("vmaskmovps %1, %2, %0" : "+m"(*(V##_in_memory *)to) : "x"(x), "x"(V##_mask(bits)));\
    }
#define LM_BITS(V, lanes, integer, floating)                                              \
    LM_INLINE unsigned V##_bits(V mask)                                                   \
    {                                                                                     \
        unsigned bits;                                                                    \
        __asm__("vmovmskp" #floating " %1, %0" : "=r"(bits) : "x"(mask));                 \
        return bits;                                                                      \
    }
#else
#define LM_MASKED(V, T, lanes, size) LM_MASKED_BY_LANE(V, T, lanes)
#define LM_BITS(V, lanes, integer, floating) LM_BITS_BY_LANE(V, lanes)
#endif
#endif

#ifdef __AVX2__
#define LM_SQRT(V, lanes, function, floating)                                             \
    LM_INLINE V V##_sqrt(V x)                                                             \
    {                                                                                     \
        __asm__("vsqrtp" #floating " %0, %0" : "+v"(x));                                  \
        return x;                                                                         \
    }
#else
#define LM_SQRT(V, lanes, function, floating) LM_SQRT_BY_LANE(V, lanes, function)
#endif
