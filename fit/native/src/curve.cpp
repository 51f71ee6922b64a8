// The formulae are those of emulate/emulator.py and emulate/exact.py, which say why.
#include "curve.hpp"

#include <algorithm>

namespace {

template <int COUNT> void read(const Fields& fields, const char* name, Polynomial<COUNT>& into) {
    std::copy_n(fields.list(name, COUNT).begin(), COUNT, into.coefficients);
}

// Of twice the angle whose tangent is a / b.
template <class T> INLINE Direction<T> doubled(const Lanes<T>& a, const Lanes<T>& b) {
    Lanes<T> aa = a * a, bb = b * b, inverse = 1 / (aa + bb);
    return {(bb - aa) * inverse, (a + a) * b * inverse};
}

template <class T> INLINE Lanes<T> two_thirds_power(const Lanes<T>& x) {
    static constexpr Polynomial<4> binomial{{1, 1.0 / 3, 2.0 / 9, 14.0 / 81}};
    auto third = as<int32_t>(as<float>(bits_as<Integers>(as<float>(x))) * (1.0 / 3));
    Lanes<T> guess = as<T>(bits_as<Floats>(0x54A2FA8C - third));
    return x * guess * binomial(1 - x * guess * guess * guess);
}

// Markley's (1995) eccentric anomaly, in his symbols. `gap` is 1 − e.
template <class T>
INLINE Lanes<T> starter(const Lanes<T>& M, const Lanes<T>& e, const Lanes<T>& gap, const Lanes<T>& slope) {
    Lanes<T> alpha = 3 * PI * PI / (PI * PI - 6) + slope * (PI - abs(M)), d = 3 * gap + alpha * e;
    Lanes<T> q = 2 * alpha * d * gap - M * M, r = (3 * alpha * d * (d - gap) + M * M) * M;
    Lanes<T> w = two_thirds_power(abs(r) + sqrt(q * q * q + r * r)), denominator = w * w + w * q + q * q;
    return (2 * r * w + M * denominator) / (d * denominator);
}

// With DEGREE known the coefficients stay in registers. Zero stands for any `degree`.
template <int DEGREE, class T>
void rational(int degree, const Lanes<T>* __restrict coefficients, Doubles frequency, Doubles anomaly,
              const std::vector<double>& time, Direction<T>* __restrict into) {
    degree = DEGREE ? DEGREE : degree;
    for (double each : time) {
        Lanes<T> turn = within_a_turn<T>(each * frequency + anomaly), size = abs(turn), v = size * (1 - size);
        Lanes<T> a = coefficients[degree - 1], b = coefficients[2 * degree] * v + coefficients[2 * degree - 1];
        _Pragma("GCC unroll 8") for (int n = degree - 2; n >= 0; --n) {
            a = a * v + coefficients[n], b = b * v + coefficients[degree + n];
        }
        *into++ = doubled(v * a, (with_sign_of<T>(turn, 0.5) - turn) * b);
    }
}

}  // namespace

Curve::Curve(const Fields& fields) {
    read(fields, "lag", lag), read(fields, "versine", versine), read(fields, "smooth_tangent", smooth_tangent);
    read(fields, "short_lag", short_lag), read(fields, "short_versine", short_versine);
    if (!fields.has("max_eccentricity")) return;
    max_eccentricity = fields.number("max_eccentricity");
    hidden_bias = fields.list("hidden_bias"), output_bias = fields.list("output_bias");
    hidden_kernel = fields.list("hidden_kernel", hidden_bias.size());
    output_kernel = fields.list("output_kernel", hidden_bias.size() * output_bias.size());
    degree = output_bias.size() / 2;
    require(degree > 0 && output_bias.size() % 2 && output_bias.size() <= MOST_COEFFICIENTS,
            "the degree is out of range");
}

template <class T> Curve::Prepared<T> Curve::prepare(const Doubles& e) const {
    Prepared<T> shape;
    shape.e = e, shape.learned = degree > 0, shape.solved = !degree || any(e > max_eccentricity);
    if (!degree) return shape;
    double lowest = std::sqrt(std::sqrt((1 - max_eccentricity) / (1 + max_eccentricity)));
    Doubles held = min(e, max_eccentricity), sums[MOST_COEFFICIENTS];
    Doubles input = (2 * sqrt(sqrt((1 - held) / (1 + held))) - (1 + lowest)) * (1 / (1 - lowest));
    int outputs = output_bias.size();
    for (int n = 0; n < outputs; ++n) sums[n] = output_bias[n];
    for (size_t unit = 0; unit < hidden_bias.size(); ++unit) {
        Doubles x = hidden_kernel[unit] * input + hidden_bias[unit], hidden = x / (1 + x * x);
        for (int n = 0; n < outputs; ++n) sums[n] += output_kernel[unit * outputs + n] * hidden;
    }
    for (int n = 0; n < outputs; ++n) {
        shape.coefficients[n] = 1 / as<T>(square(square(square(square(square(1 - sums[n] * (1.0 / 32)))))));
    }
    return shape;
}

template <class T>
void Curve::solve(const Doubles& exact_e, const Doubles& frequency, const Doubles& anomaly,
                  const std::vector<double>& time, Direction<T>* __restrict into) const {
    Doubles axis_ratio = sqrt((1 - exact_e) * (1 + exact_e));
    Lanes<T> e = as<T>(exact_e), gap = as<T>(1 - exact_e), slope = 1.6 * PI / (PI * PI - 6) / (1 + e);
    // In two short loops, more epochs overlap. Between them `into` holds M and E.
    for (size_t n = 0; n < time.size(); ++n) {
        Lanes<T> M = TURN * within_a_turn<T>(time[n] * frequency + anomaly);
        into[n] = {M, starter(M, e, gap, slope)};
    }
    if constexpr (is_single<T>) {
        Lanes<T> stretch = as<T>(axis_ratio / (1 - exact_e));
        auto lag = short_lag;
        auto versine = short_versine;
        auto tangent = smooth_tangent;
        for (size_t n = 0; n < time.size(); ++n) {
            auto [M, E] = into[n];
            Lanes<T> E2 = E * E;
            E -= (E * (gap + e * E2 * lag(E2)) - M) / (gap + e * E2 * versine(E2));
            into[n] = doubled(stretch * E * tangent(E * E), (PI - E) * (PI + E));
        }
    } else {
        for (size_t n = 0; n < time.size(); ++n) {
            auto [M, E] = into[n];
            Doubles E2 = E * E, behind = E * E2 * lag(E2), versed = E2 * versine(E2), sin = E - behind,
                    cos = 1 - versed;
            Doubles inverse = 1 / (gap + e * versed), newton = (M - gap * E - e * behind) * inverse;
            Doubles a = 0.5 * e * sin * inverse, b = (1.0 / 6) * e * cos * inverse;
            Doubles terms[] = {1, -a, 2 * a * a - b, a * (5 * (b - a * a) + 1.0 / 12)};
            Doubles step = newton * horner(newton, terms, 4), step2 = step * step;
            Doubles sin_step = step * (1 - step2 * (1.0 / 6)), versed_step = step2 * (0.5 - step2 * (1.0 / 24));
            versed += sin * sin_step + cos * versed_step, sin += cos * sin_step - sin * versed_step;
            inverse = 1 / (gap + e * versed);
            into[n] = {(gap - versed) * inverse, axis_ratio * sin * inverse};
        }
    }
}

template <class T>
void Curve::trace(const Prepared<T>& shape, const Doubles& frequency, const Doubles& anomaly,
                  const std::vector<double>& time, Direction<T>* into) const {
    if (!shape.learned) return solve(shape.e, frequency, anomaly, time, into);
    auto learned = degree == SHIPPED_DEGREE ? rational<SHIPPED_DEGREE, T> : rational<0, T>;
    learned(degree, shape.coefficients, frequency, anomaly, time, into);
    if (!shape.solved) return;
    auto* solved = scratch<Direction<T>, Curve>(time.size());
    solve(shape.e, frequency, anomaly, time, solved);
    auto beyond = as<T>(shape.e - max_eccentricity) > 0;
    for (size_t n = 0; n < time.size(); ++n) {
        into[n] = {where(beyond, solved[n].cos, into[n].cos), where(beyond, solved[n].sin, into[n].sin)};
    }
}

Table Curve::velocity(const Table& orbits, const Table& time) const {
    long planets = orbits.shaped({5, ANY, ANY}).length(1), lanes = orbits.length(2), epochs = time.size();
    Table velocity{epochs, lanes};
    std::vector<Direction<double>> f(epochs);
    std::vector<Doubles> total(epochs);
    for (long first = 0; first < lanes; first += WIDTH) {
        std::fill(total.begin(), total.end(), 0);
        for (long planet = 0; planet < planets; ++planet) {
            auto element = [&](int index) { return orbits.lanes(index * planets + planet, first); };
            Orbit orbit{element(0), element(1), element(2), element(3), element(4)};
            trace(prepare<double>(orbit.e), orbit.frequency, orbit.anomaly, time.values, f.data());
            for (long n = 0; n < epochs; ++n) total[n] += orbit.k_cos * (f[n].cos + orbit.e) - orbit.k_sin * f[n].sin;
        }
        for (long n = 0; n < epochs; ++n) velocity.set_lanes(n, first, total[n]);
    }
    return velocity;
}

#define INSTANTIATE(T)                                                                                                 \
    template Curve::Prepared<T> Curve::prepare(const Doubles&) const;                                                  \
    template void Curve::trace(const Prepared<T>&, const Doubles&, const Doubles&, const std::vector<double>&,         \
                               Direction<T>*) const;
INSTANTIATE(float)
INSTANTIATE(double)
