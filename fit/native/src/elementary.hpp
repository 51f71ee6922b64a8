// Elementary functions of lanes, to the rounding of their type. The C library's take one number at a time.
#pragma once

#include <limits>

#include "lanes.hpp"

constexpr double PI = 3.14159265358979323846, TURN = 2 * PI, LN_2 = 0.69314718055994530942;
constexpr double ENDLESS = std::numeric_limits<double>::infinity();

template <class T> constexpr int FRACTION_BITS = std::numeric_limits<T>::digits - 1;
template <class T> constexpr int EXPONENT_BIAS = std::numeric_limits<T>::max_exponent - 1;
template <class T> constexpr uint64_t SIGN_BIT = uint64_t(1) << (8 * sizeof(T) - 1);
// Added to a number, it leaves the nearest integer in the last bits.
template <class T> constexpr double ROUNDER = 1.5 * double(uint64_t(1) << FRACTION_BITS<T>);

template <class T> INLINE auto bits_of(const Lanes<T>& x) { return bits_as<typename Lanes<T>::Bits>(x); }
template <class T> INLINE Lanes<T> square(const Lanes<T>& x) { return x * x; }
template <class T> INLINE Lanes<T> rint(const Lanes<T>& x) { return (x + ROUNDER<T>)-ROUNDER<T>; }
template <class T> INLINE Lanes<T> abs(const Lanes<T>& x) { return bits_as<Lanes<T>>(bits_of(x) & (SIGN_BIT<T> - 1)); }
template <class T> INLINE auto is_finite(const Lanes<T>& x) { return abs(x) < ENDLESS; }

// `size` must not be negative.
template <class T> INLINE Lanes<T> with_sign_of(const Lanes<T>& x, const Lanes<T>& size) {
    return bits_as<Lanes<T>>(bits_of(size) | (bits_of(x) & SIGN_BIT<T>));
}

// Lowest power first.
template <class T, class Coefficient> INLINE Lanes<T> horner(const Lanes<T>& x, const Coefficient* first, int count) {
    Lanes<T> total = first[count - 1];
    for (int n = count - 2; n >= 0; --n) total = total * x + first[n];
    return total;
}

template <int COUNT> struct Polynomial {
    double coefficients[COUNT]{};

    template <class T> INLINE Lanes<T> operator()(const Lanes<T>& x) const {
        Lanes<T> total = coefficients[COUNT - 1];
        UNROLLED for (int n = COUNT - 2; n >= 0; --n)
            total = total * x + coefficients[n];
        return total;
    }
};

// The coefficients 1/first!, 1/(first + step)!, and so on.
template <int COUNT> constexpr Polynomial<COUNT> inverse_factorials(int first, int step) {
    Polynomial<COUNT> series;
    for (int n = 0; n < COUNT; ++n) {
        double factorial = 1;
        for (int factor = 2; factor <= first + step * n; ++factor) factorial *= factor;
        series.coefficients[n] = 1 / factorial;
    }
    return series;
}

// artanh(x) / x, in x².
template <int COUNT> constexpr Polynomial<COUNT> inverse_odd_numbers() {
    Polynomial<COUNT> series;
    for (int n = 0; n < COUNT; ++n) series.coefficients[n] = 1.0 / (2 * n + 1);
    return series;
}

template <class T> INLINE Lanes<T> exp(const Lanes<T>& x) {
    static constexpr auto series = inverse_factorials<is_single<T> ? 8 : 13>(0, 1);
    constexpr double limit = (EXPONENT_BIAS<T> - 1) * LN_2;
    constexpr double ln_2_head = 0.693359375, ln_2_tail = -2.121944400546905827679e-4;  // the head's products are exact
    Lanes<T> held = min(x, limit), shifted = held * (1 / LN_2) + ROUNDER<T>, twos = shifted - ROUNDER<T>;
    auto scale = bits_as<Lanes<T>>((bits_of(shifted) + EXPONENT_BIAS<T>) << FRACTION_BITS<T>);
    return where(x < -limit, 0, scale * series(held - twos * ln_2_head - twos * ln_2_tail));
}

// NaN unless `x` is positive and finite.
template <class T> INLINE Lanes<T> log(const Lanes<T>& x) {
    static constexpr auto series = inverse_odd_numbers<is_single<T> ? 5 : 10>();
    auto exponent = bits_of(x * std::sqrt(2.0)) >> FRACTION_BITS<T>;
    auto fraction = bits_as<Lanes<T>>(bits_of(x) - ((exponent - EXPONENT_BIAS<T>) << FRACTION_BITS<T>));
    Lanes<T> twos = bits_as<Lanes<T>>(exponent | bits_of(Lanes<T>(ROUNDER<T>))) - (ROUNDER<T> + EXPONENT_BIAS<T>);
    Lanes<T> ratio = (fraction - 1) / (fraction + 1);
    return where(x > 0, twos * LN_2 + 2 * ratio * series(ratio * ratio) + (x - x), NAN);
}

INLINE Doubles log1p(const Doubles& x) {
    Doubles sum = 1 + x;
    return log(sum) + (x - (sum - 1)) / sum;
}

INLINE Doubles expm1(const Doubles& x) {
    static constexpr auto series = inverse_factorials<7>(1, 1);
    return where(abs(x) < 0.02, x * series(x), exp(x) - 1);
}

template <class T> struct Direction {
    Lanes<T> cos, sin;
};

// An angle in turns is brought within half a turn of zero before it is rounded to T.
template <class T> INLINE Lanes<T> within_a_turn(const Doubles& turns) { return as<T>(turns - rint(turns)); }

template <class T> INLINE Direction<T> direction_at(const Doubles& turns) {
    static constexpr auto sine = inverse_factorials<is_single<T> ? 6 : 11>(1, 2);
    static constexpr auto cosine = inverse_factorials<is_single<T> ? 7 : 11>(0, 2);
    Lanes<T> half = PI * within_a_turn<T>(turns), sin = half * sine(-half * half), cos = cosine(-half * half);
    return {1 - 2 * sin * sin, 2 * sin * cos};
}

inline Doubles atan2(const Doubles& y, const Doubles& x) {
    static constexpr auto series = inverse_odd_numbers<20>();
    Doubles small = min(abs(x), abs(y)), large = max(abs(x), abs(y));
    Mask nearer_diagonal = small > 0.41421356 * large;
    Doubles ratio =
        where(nearer_diagonal, small - large, small) / where(nearer_diagonal, small + large, large + 1e-300);
    Doubles angle = ratio * series(-ratio * ratio) + where(nearer_diagonal, Doubles(PI / 4), 0);
    angle = where(abs(y) > abs(x), PI / 2 - angle, angle);
    return with_sign_of(y, where(x < 0, PI - angle, angle));
}

// The logarithm of a product, which takes one logarithm for every eight factors.
class LogProduct {
    Doubles total = 0, product = 1;
    int factors = 0;

  public:
    INLINE void times(const Doubles& factor) {
        product *= factor;
        if (++factors % 8 == 0) total += log(product), product = 1;
    }
    INLINE Doubles value() const { return total + log(product); }
};
