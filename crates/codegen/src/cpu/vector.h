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

/* `b - a`, as far as it matters within one vector. */
LM_INLINE int lm_gap(long long a, long long b)
{
    const int far = 1 << 30;
    long long gap;
    return __builtin_sub_overflow(b, a, &gap) || gap > far || gap < -far ? (a < b ? far : -far) : (int)gap;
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

/* The signs of the lanes of `mask`, as bits. */
#define LM_BITS_BY_LANE(V, lanes)                                                         \
    LM_INLINE unsigned V##_bits(V mask)                                                   \
    {                                                                                     \
        unsigned bits = 0;                                                                \
        for (int lane = 0; lane < lanes; lane++)                                          \
            bits |= (unsigned)(mask[lane] < 0) << lane;                                   \
        return bits;                                                                      \
    }

#define LM_SQRT_BY_LANE(V, lanes, function)                                               \
    LM_INLINE V V##_sqrt(V x)                                                             \
    {                                                                                     \
        for (int lane = 0; lane < lanes; lane++)                                          \
            x[lane] = function(x[lane]);                                                  \
        return x;                                                                         \
    }

/* As `a < b ? a : b` and `a > b ? a : b`, also for NaN and zeros. */
#define LM_EXTREME_BY_MASK(V, name, relation)                                             \
    LM_INLINE V V##_##name(V a, V b)                                                      \
    {                                                                                     \
        const __typeof__(a < b) first = a relation b;                                     \
        return (V)(((__typeof__(a < b))a & first) | ((__typeof__(a < b))b & ~first));     \
    }
#define LM_EXTREMES_BY_MASK(V) LM_EXTREME_BY_MASK(V, min, <) LM_EXTREME_BY_MASK(V, max, >)

#define LM_OVER_SQRT_PLAINLY(V)                                                           \
    LM_INLINE V V##_over_sqrt(V a, V x) { return a / V##_sqrt(x); }                       \
    LM_INLINE V V##_over_sqrt_unchecked(V a, V x) { return a / V##_sqrt(x); }             \
    LM_INLINE V V##_twice_over_sqrt(V a, V x) { return (a + a) / V##_sqrt(x); }

#define LM_FUNCTION_BY_LANE(V, lanes, name)                                               \
    LM_INLINE V V##_##name(V x)                                                           \
    {                                                                                     \
        for (int lane = 0; lane < lanes; lane++)                                          \
            x[lane] = name##f(x[lane]);                                                   \
        return x;                                                                         \
    }

/* The forms below are for vectors that fill one register of the machine that was planned for.
   A load that is known to be whole stays plain C, which the compiler can move out of a loop. */
#if defined(__AVX512VL__) && defined(__AVX512BW__) && defined(__AVX512DQ__)
#define LM_MASKED(V, T, lanes, size)                                                      \
    LM_INLINE V V##_load_some(const T *from, unsigned bits)                               \
    {                                                                                     \
        if (__builtin_constant_p(bits) && bits == LM_ALL(lanes))                          \
            return V##_load(from);                                                        \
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
        V x = {0};                                                                        \
        if (__builtin_constant_p(bits) && bits < 4) {                                     \
            for (int lane = 0; lane < 2; lane++)                                          \
                x[lane] = bits >> lane & 1 ? from[lane] : 0;                              \
            return x;                                                                     \
        }                                                                                 \
        __asm__("vmaskmovps %1, %2, %0" : "=x"(x) : "m"(*(const V##_in_memory *)from), "x"(V##_mask(bits)));\
        return x;                                                                         \
    }                                                                                     \
    LM_INLINE void V##_store_some(T *to, V x, unsigned bits)                              \
    {                                                                                     \
        if (__builtin_expect(bits == LM_ALL(lanes), 1))                                   \
            *(V##_in_memory *)to = x;                                                     \
        else if (__builtin_constant_p(bits)) {                                            \
            _Pragma("GCC unroll 8") for (int lane = 0; lane < lanes; lane++)              \
                if (bits >> lane & 1)                                                     \
                    to[lane] = x[lane];                                                   \
        } else                                                                            \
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
#define LM_EXTREME(V, name, instruction)                                                  \
    LM_INLINE V V##_##name(V a, V b)                                                      \
    {                                                                                     \
        V x;                                                                              \
        __asm__("v" #instruction " %2, %1, %0" : "=v"(x) : "v"(a), "vm"(b));              \
        return x;                                                                         \
    }
#define LM_EXTREMES(V, least, greatest) LM_EXTREME(V, min, least) LM_EXTREME(V, max, greatest)

#if defined(__AVX512VL__) && defined(__AVX512DQ__)
#define LM_ESTIMATE(estimate, x) __asm__("vrsqrt14ps %1, %0" : "=v"(estimate) : "v"(x))
#define LM_ANY_NEGATIVE(any, x) __asm__("vpmovd2m %1, %0" : "=k"(any) : "v"(x))
#else
#define LM_ESTIMATE(estimate, x) __asm__("vrsqrtps %1, %0" : "=x"(estimate) : "x"(x))
#define LM_ANY_NEGATIVE(any, x) __asm__("vmovmskps %1, %0" : "=r"(any) : "x"(x))
#endif
/* One Newton step. Its error is tiny, or else not finite: where x is not finite, not positive or too small to estimate.
   The estimate is halved in its exponent, which spares a multiplier. `a` comes last, so only the result can underflow. */
#define LM_OVER_SQRT(V)                                                                   \
    LM_INLINE V V##_reciprocal_root(V x, V *error)                                        \
    {                                                                                     \
        V estimate;                                                                       \
        LM_ESTIMATE(estimate, x);                                                         \
        *error = 1.0f - x * estimate * estimate;                                          \
        return estimate + (V)((__typeof__(x < x))estimate - (1 << 23)) * *error;          \
    }                                                                                     \
    LM_INLINE V V##_over_sqrt_unchecked(V a, V x)                                         \
    {                                                                                     \
        V error;                                                                          \
        return a * V##_reciprocal_root(x, &error);                                        \
    }                                                                                     \
    LM_INLINE V V##_twice_over_sqrt(V a, V x)                                             \
    {                                                                                     \
        V estimate;                                                                       \
        LM_ESTIMATE(estimate, x);                                                         \
        return a * (estimate * (3.0f - x * estimate * estimate));                         \
    }                                                                                     \
    LM_INLINE V V##_over_sqrt(V a, V x)                                                   \
    {                                                                                     \
        V error, reciprocal = V##_reciprocal_root(x, &error);                             \
        unsigned unusual;                                                                 \
        LM_ANY_NEGATIVE(unusual, (__typeof__(x < x))error << 1);                          \
        if (__builtin_expect(unusual, 0))                                                 \
            reciprocal = 1.0f / V##_sqrt(x);                                              \
        return a * reciprocal;                                                            \
    }
#else
#define LM_SQRT(V, lanes, function, floating) LM_SQRT_BY_LANE(V, lanes, function)
#define LM_EXTREMES(V, least, greatest) LM_EXTREMES_BY_MASK(V)
#define LM_OVER_SQRT LM_OVER_SQRT_PLAINLY
#endif

/* The vector functions of glibc may be off by 4 ulps, so floats take those for doubles. */
#if defined(__x86_64__) && defined(__AVX__) && defined(__GLIBC__) && 1000 * __GLIBC__ + __GLIBC_MINOR__ >= 2035
#define LM_FUNCTION(V, lanes, name, symbol)                                               \
    typedef double V##_##name##_half __attribute__((vector_size(4 * lanes)));             \
    V##_##name##_half symbol(V##_##name##_half) __attribute__((const));                   \
    LM_INLINE V V##_##name(V x)                                                           \
    {                                                                                     \
        union {                                                                           \
            double __attribute__((vector_size(8 * lanes))) whole;                         \
            V##_##name##_half halves[2];                                                  \
        } wide = {__builtin_convertvector(x, __typeof__(wide.whole))};                    \
        wide.halves[0] = symbol(wide.halves[0]), wide.halves[1] = symbol(wide.halves[1]); \
        return __builtin_convertvector(wide.whole, V);                                    \
    }
#else
#define LM_FUNCTION(V, lanes, name, symbol) LM_FUNCTION_BY_LANE(V, lanes, name)
#endif
