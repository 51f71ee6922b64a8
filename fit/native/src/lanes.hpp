// Sixteen numbers in lockstep: chains, draws or trial orbits.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define INLINED __attribute__((always_inline))
#define INLINE inline INLINED
#define UNROLLED _Pragma("GCC unroll 32")
#define EACH_PART UNROLLED for (int p = 0; p < PARTS; ++p)

constexpr int WIDTH = 16;
#if defined(__AVX512F__)
constexpr int REGISTER_BYTES = 64;
#elif defined(__AVX2__)
constexpr int REGISTER_BYTES = 32;
#else
constexpr int REGISTER_BYTES = 16;
#endif

template <class T> constexpr bool is_single = sizeof(T) == 4;

// Held as whole registers, since GCC compares any wider vector one number at a time.
template <class T> struct Lanes {
    static constexpr int EACH = REGISTER_BYTES / sizeof(T), PARTS = WIDTH / EACH;
    typedef T Part __attribute__((vector_size(REGISTER_BYTES)));
    using Mask = Lanes<std::conditional_t<is_single<T>, int32_t, int64_t>>;
    using Bits = Lanes<std::conditional_t<is_single<T>, uint32_t, uint64_t>>;

    Part parts[PARTS];

    Lanes() = default;
    // By registers. GCC would copy 16 bytes at a time, and each wider load of them would then stall.
    INLINE Lanes(const Lanes& other) { *this = other; }
    INLINE Lanes& operator=(const Lanes& other) {
        EACH_PART parts[p] = other.parts[p];
        return *this;
    }
    template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>> INLINE Lanes(Number value) {
        EACH_PART parts[p] = T(value) - Part{};
    }

    INLINE T operator[](int lane) const {
        T value;
        std::memcpy(&value, reinterpret_cast<const char*>(parts) + lane * sizeof(T), sizeof(T));
        return value;
    }

#define OPERATOR(symbol, Result)                                                                                       \
    friend INLINE Result operator symbol(const Lanes& a, const Lanes& b) {                                             \
        Result result;                                                                                                 \
        EACH_PART result.parts[p] = (typename Result::Part)(a.parts[p] symbol b.parts[p]);                             \
        return result;                                                                                                 \
    }
    OPERATOR(+, Lanes)
    OPERATOR(-, Lanes)
    OPERATOR(*, Lanes)
    OPERATOR(/, Lanes)
    OPERATOR(&, Lanes)
    OPERATOR(|, Lanes)
    OPERATOR(<<, Lanes)
    OPERATOR(>>, Lanes)
    OPERATOR(<, Mask)
    OPERATOR(>, Mask)
    OPERATOR(==, Mask)
#undef OPERATOR

    friend INLINE Lanes operator-(Lanes a) {
        EACH_PART a.parts[p] = -a.parts[p];
        return a;
    }
    INLINE void operator+=(const Lanes& other) { *this = *this + other; }
    INLINE void operator-=(const Lanes& other) { *this = *this - other; }
    INLINE void operator*=(const Lanes& other) { *this = *this * other; }

    static INLINE Lanes choose(const Mask& mask, Lanes yes, const Lanes& no) {
        EACH_PART yes.parts[p] = mask.parts[p] ? yes.parts[p] : no.parts[p];
        return yes;
    }

    // These two keep a NaN in `a`.
    friend INLINE Lanes max(const Lanes& a, const Lanes& b) { return choose(a < b, b, a); }
    friend INLINE Lanes min(const Lanes& a, const Lanes& b) { return choose(a > b, b, a); }

    friend INLINE Lanes sqrt(Lanes a) {
#if defined(__AVX512F__)
        EACH_PART
        if constexpr (is_single<T>) a.parts[p] = _mm512_sqrt_ps(a.parts[p]);
        else a.parts[p] = _mm512_sqrt_pd(a.parts[p]);
#elif defined(__AVX2__)
        EACH_PART
        if constexpr (is_single<T>) a.parts[p] = _mm256_sqrt_ps(a.parts[p]);
        else a.parts[p] = _mm256_sqrt_pd(a.parts[p]);
#else
        EACH_PART
        UNROLLED for (int n = 0; n < EACH; ++n)
            a.parts[p][n] = std::sqrt(a.parts[p][n]);
#endif
        return a;
    }
};

// For a value that is used twice, and that GCC would load twice.
template <class Part> INLINE Part in_register(Part value) {
#ifdef __AVX2__
    asm("" : "+v"(value));
#endif
    return value;
}

using Doubles = Lanes<double>;
using Floats = Lanes<float>;
using Integers = Lanes<int32_t>;
using Mask = Doubles::Mask;

// One of `yes` and `no` may be a plain number.
template <class M, class Yes, class No> INLINE auto where(const M& mask, const Yes& yes, const No& no) {
    return decltype(yes + no)::choose(mask, yes, no);
}

template <class T> INLINE bool any(const Lanes<T>& mask) {
    auto folded = mask.parts[0];
    UNROLLED for (const auto& part : mask.parts)
        folded |= part;
    T total = 0;
    UNROLLED for (int n = 0; n < Lanes<T>::EACH; ++n)
        total |= folded[n];
    return total;
}

// The same bits, read as another type of the same size.
template <class To, class T> INLINE To bits_as(const Lanes<T>& x) {
    To result;
    UNROLLED for (int p = 0; p < To::PARTS; ++p)
        result.parts[p] = (typename To::Part)x.parts[p];
    return result;
}

// The same values, as another type.
template <class To, class From> INLINE Lanes<To> as(const Lanes<From>& x) {
    constexpr int EACH = Lanes<To>::EACH;
    Lanes<To> result;
    UNROLLED for (int lane = 0; lane < WIDTH; ++lane)
        result.parts[lane / EACH][lane % EACH] = x[lane];
    return result;
}

template <> INLINE Doubles as(const Doubles& x) { return x; }
template <> INLINE Floats as(const Floats& x) { return x; }

#if defined(__AVX512F__)
template <> INLINE Floats as(const Doubles& x) {
    Floats result;
    __m512 low = _mm512_castps256_ps512(_mm512_cvtpd_ps(x.parts[0]));
    result.parts[0] = _mm512_insertf32x8(low, _mm512_cvtpd_ps(x.parts[1]), 1);
    return result;
}

template <> INLINE Doubles as(const Floats& x) {
    Doubles result;
    result.parts[0] = _mm512_cvtps_pd(_mm512_castps512_ps256(x.parts[0]));
    result.parts[1] = _mm512_cvtps_pd(_mm512_extractf32x8_ps(x.parts[0], 1));
    return result;
}
#elif defined(__AVX2__)
template <> INLINE Floats as(const Doubles& x) {
    Floats result;
    UNROLLED for (int p = 0; p < 2; ++p) {
        result.parts[p] = _mm256_set_m128(_mm256_cvtpd_ps(x.parts[2 * p + 1]), _mm256_cvtpd_ps(x.parts[2 * p]));
    }
    return result;
}

template <> INLINE Doubles as(const Floats& x) {
    Doubles result;
    UNROLLED for (int p = 0; p < 2; ++p) {
        result.parts[2 * p] = _mm256_cvtps_pd(_mm256_castps256_ps128(x.parts[p]));
        result.parts[2 * p + 1] = _mm256_cvtps_pd(_mm256_extractf128_ps(x.parts[p], 1));
    }
    return result;
}
#endif

#if __GNUC__ >= 9 || defined(__clang__)
template <> INLINE Floats as(const Integers& x) {
    Floats result;
    UNROLLED for (int p = 0; p < Floats::PARTS; ++p)
        result.parts[p] = __builtin_convertvector(x.parts[p], Floats::Part);
    return result;
}

template <> INLINE Integers as(const Floats& x) {
    Integers result;
    UNROLLED for (int p = 0; p < Floats::PARTS; ++p)
        result.parts[p] = __builtin_convertvector(x.parts[p], Integers::Part);
    return result;
}
#endif

// From `count` numbers that lie `stride` apart. The last fills any lanes left over.
INLINE Doubles gather(const double* first, long stride, long count) {
    Doubles result;
    if (stride == 1 && count >= WIDTH) {
        std::memcpy(result.parts, first, sizeof result);
    } else {
        double values[WIDTH];
        for (long lane = 0; lane < WIDTH; ++lane) values[lane] = first[(lane < count ? lane : count - 1) * stride];
        std::memcpy(result.parts, values, sizeof result);
    }
    return result;
}

INLINE void scatter(const Doubles& values, double* first, long stride, long count) {
    if (stride == 1 && count >= WIDTH) std::memcpy(first, values.parts, sizeof values);
    else
        for (int lane = 0; lane < WIDTH && lane < count; ++lane) first[lane * stride] = values[lane];
}
