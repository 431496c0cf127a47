// The arithmetic of lm_float_behavioural.v, for simulations that define LM_BEHAVIOURAL.
#include <cmath>
#include <cstring>
#include <limits>

namespace lm_behavioural {

template <class Float> Float compute(char operation, Float a, Float b) {
    switch (operation) {
    case '+': return a + b;
    case '*': return a * b;
    case '/': return a / b;
    default: return std::sqrt(a);
    }
}

template <class Float> Float compute_flushed(char operation, Float a, Float b) {
    const Float least = std::numeric_limits<Float>::min();
    auto flushed = [=](Float x) { return std::fabs(x) < least ? std::copysign(Float(0), x) : x; };
    a = flushed(a);
    b = flushed(b);
    Float y = compute(operation, a, b);
    // The circuits round to full precision first, which may leave below `least` what a subnormal rounding takes up to it.
    if (std::fabs(y) == least && operation != '+' && std::fabs(compute(operation, 2 * a, b)) < 2 * least) y /= 2;
    return flushed(y);
}

template <class Float, class Bits> Bits on_bits(char operation, bool flush, Bits a_bits, Bits b_bits) {
    Float a, b;
    std::memcpy(&a, &a_bits, sizeof a);
    std::memcpy(&b, &b_bits, sizeof b);
    Float y = flush ? compute_flushed(operation, a, b) : compute(operation, a, b);
    Bits y_bits;
    std::memcpy(&y_bits, &y, sizeof y);
    return y_bits;
}

} // namespace lm_behavioural

extern "C" int lm_behavioural_f32(char operation, unsigned char flush, int a, int b) {
    return lm_behavioural::on_bits<float>(operation, flush, a, b);
}

extern "C" long long lm_behavioural_f64(char operation, unsigned char flush, long long a, long long b) {
    return lm_behavioural::on_bits<double>(operation, flush, a, b);
}
