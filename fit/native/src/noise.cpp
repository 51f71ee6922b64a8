#include "noise.hpp"

namespace {

constexpr double PEAK = 0.39894228040143267794;

// Lanes for each instrument, set to zero.
template <class T, class Owner> Lanes<T>* zeros(long count) {
    Lanes<T>* values = scratch<Lanes<T>, Owner>(count);
    for (long n = 0; n < count; ++n) values[n] = 0;
    return values;
}

}  // namespace

// A residual's density is factor × exp(exponent).
template <class T> struct Noise::Point {
    Lanes<T> factor, exponent, precision, inlier, inverse_breadth;  // the last is 1 / (width² + residual²)

    INLINE Lanes<T> by_residual(const Lanes<T>& z) const {
        return -z * (inlier * precision + 2 * (1 - inlier) * inverse_breadth);
    }
    INLINE Lanes<T> core_by_variance(const Lanes<T>& z) const { return 0.5 * precision * (z * z * precision - 1); }
};

template <class T, int N> struct Noise::Step : Filter<T, N> {
    Lanes<T> m[N], z, precision, inlier, inverse_breadth;

    void rest() {
        Filter<T, N>::rest(), z = 0;
        for (auto& each : m) each = 0;
    }
};

Noise::Noise(const Fields& fields) : cadence(fields) {
    if (fields.has("variance")) variance = fields.list("variance", cadence.epochs);
    if (!fields.has("outlier_share")) return;
    outlier_share = fields.list("outlier_share", cadence.epochs), outlier_width = fields.number("outlier_width");
}

template <class T> INLINE Noise::Point<T> Noise::point(long epoch, const Lanes<T>& z, const Lanes<T>& D) const {
    Lanes<T> precision = 1 / D, exponent = -0.5 * z * z * precision, root = sqrt(precision);
    if (outlier_share.empty()) return {PEAK * root, exponent, precision, 1, 0};
    double share = outlier_share[epoch];
    Lanes<T> inverse_breadth = 1 / (outlier_width * outlier_width + z * z);
    Lanes<T> core = ((1 - share) * PEAK * root) * exp(exponent),
             whole = core + share * outlier_width / PI * inverse_breadth;
    return {whole, 0, precision, core / whole, inverse_breadth};
}

template <class T> Doubles Noise::white(Lanes<T>* residual, const Doubles* jitter, const NoiseSlopes* slopes) const {
    long instruments = cadence.instruments;
    Lanes<T>*squares = zeros<T, Noise>(2 * instruments), *by_squares = squares + instruments;
    for (long j = 0; j < instruments; ++j) squares[j] = as<T>(square(jitter[j]));
    LogProduct factors;
    Doubles exponents = 0;
    for (long n = 0; n < cadence.epochs; ++n) {
        int j = cadence.instrument[n];
        Lanes<T> z = residual[n];
        Point<T> each = point(n, z, variance[n] + squares[j]);
        factors.times(as<double>(each.factor));
        if (outlier_share.empty()) exponents += as<double>(each.exponent);
        if (slopes) residual[n] = each.by_residual(z), by_squares[j] += each.inlier * each.core_by_variance(z);
    }
    for (long j = 0; slopes && j < instruments; ++j) slopes->jitter[j] = 2 * jitter[j] * as<double>(by_squares[j]);
    return factors.value() + exponents;
}

// `now` has its dynamics already.
template <class T, int N>
INLINE Noise::Point<T> Noise::advance(long epoch, const Step<T, N>& before, Step<T, N>& now, const Lanes<T>& residual,
                                      const Lanes<T>& own) const {
    Lanes<T> pull = before.k * before.z, z = residual;
    EACH_STATE(i) now.m[i] = now.decay(i) * (before.m[i] + pull * before.g[i]), z -= now.h[i] * now.m[i];
    now.predict(before, own);
    Point<T> each = point(epoch, z, now.D);
    now.z = z, now.k = each.inlier * each.precision;
    now.precision = each.precision, now.inlier = each.inlier, now.inverse_breadth = each.inverse_breadth;
    return each;
}

template <class T, int N>
Doubles Noise::filtered(Lanes<T>* residual, const Doubles* jitter, const Doubles* block,
                        const NoiseSlopes* slopes) const {
    States<T, N> states(cadence, block, jitter);
    Lanes<T>* independent = zeros<T, Step<T, N>>(cadence.instruments);
    for (long j = 0; j < cadence.instruments; ++j) independent[j] = as<T>(square(jitter[j] * block[WHITE_FRACTION]));
    // Only the reverse pass needs every step kept.
    auto *steps = scratch<Step<T, N>, Noise>(slopes ? cadence.epochs + 1 : 1), *before = steps;
    before->rest();
    LogProduct factors;
    Doubles exponents = 0;
    for (long n = 0; n < cadence.epochs; ++n) {
        Step<T, N>* now = slopes ? before + 1 : before;
        states.at(n, *now);
        Point<T> each = advance(n, *before, *now, residual[n], variance[n] + independent[cadence.instrument[n]]);
        factors.times(as<double>(each.factor));
        if (outlier_share.empty()) exponents += as<double>(each.exponent);
        before = now;
    }
    if (slopes) reverse(steps + 1, states, residual, jitter, block, *slopes);
    return factors.value() + exponents;
}

template <class T, int N>
void Noise::reverse(const Step<T, N>* steps, const States<T, N>& states, Lanes<T>* by_residual, const Doubles* jitter,
                    const Doubles* block, const NoiseSlopes& slopes) const {
    Lanes<T>*by_own = zeros<T, Noise>(2 * cadence.instruments), *by_nightly = by_own + cadence.instruments;
    Lanes<T>* by_S = zeros<T, Filter<T, N>>(triangle(N, 0) + 2 * N);
    Lanes<T>*by_m = by_S + triangle(N, 0), *by_log_size = by_m + N;
    Lanes<T> by_short_rate = 0, by_spot_rate = 0, by_frequency = 0;
    for (long n = cadence.epochs - 1; n >= 0; --n) {
        const Step<T, N>& now = steps[n];
        const auto &h = now.h, &g = now.g;
        Lanes<T> z = now.z, k = now.k, along[N], pulled = 0;
        EACH_STATE(i) along[i] = 0;
        // The night's column of by_S counts only if the epoch after this one shared its night.
        bool shared = n + 1 < cadence.epochs && steps[n + 1].same_night;
        Pass<T, N> pass{shared};
        pass.add_product(pass.columns_of(by_S), g, along);
        if (!shared && now.same_night)
            EACH_STATE(i) by_S[triangle(i, 0)] = 0;
        EACH_STATE(i) pulled += by_m[i] * g[i];
        Lanes<T> by_k = z * pulled;
        EACH_STATE(i) by_k += g[i] * along[i];

        Point<T> each{0, 0, now.precision, now.inlier, now.inverse_breadth};
        Lanes<T> core_by_D = each.core_by_variance(z), k_by_log_odds = k * (1 - now.inlier);
        Lanes<T> by_z =
            each.by_residual(z) + k * pulled + by_k * (k_by_log_odds * z * (2 * now.inverse_breadth - now.precision));
        Lanes<T> by_D = now.inlier * core_by_D + by_k * (k_by_log_odds * core_by_D - k * now.precision);

        Lanes<T> less_by_g[N], by_h[N], by_log_p[PACES] = {0, 0, 0, 0, 0};
        EACH_STATE(i) {
            less_by_g[i] = -k * (z * by_m[i] + 2 * along[i]) - by_D * h[i];
            Lanes<T> by = by_m[i] - by_z * h[i];
            by_log_p[pace(i)] += by * now.m[i], by_m[i] = by * now.decay(i);
            by_h[i] = by_D * g[i] - by_z * now.m[i] - now.sign(i) * less_by_g[i];
        }
        pass.with_night = now.same_night;
        pass.add_product(pass.columns_of(now.S), less_by_g, by_h);
        by_residual[n] = by_z, by_own[cadence.instrument[n]] += by_D, by_nightly[cadence.instrument[n]] += by_h[0];
        EACH_STATE(i) by_log_size[i] += by_h[i] * h[i];
        if constexpr (N == ROTATION) {
            Lanes<T> by_angle = 0;
            UNROLLED for (int harmonic = 1; harmonic <= HARMONICS; ++harmonic) {
                int cos = 2 * harmonic + 1, sin = cos + 1;
                by_angle += harmonic * (by_h[sin] * h[cos] - by_h[cos] * h[sin]);
            }
            by_frequency += TURN * cadence.time[n] * by_angle;
        }

        pass.pull_back(by_S, less_by_g, h, now.S, now.kept, by_log_p);
        Lanes<T> gap = cadence.gap[n];
        auto by_rate = [&](const Lanes<T>& rate, int single) INLINED {
            return where(gap * rate < cadence.faded, gap * (by_log_p[single] + 2 * by_log_p[single + 1]), 0);
        };
        if constexpr (N >= SHORT_LIVED) by_short_rate -= by_rate(states.short_rate, pace(1));
        if constexpr (N == ROTATION) by_spot_rate -= by_rate(states.spot_rate, pace(SHORT_LIVED));
    }

    Doubles fraction = block[WHITE_FRACTION], shared = states.shared_fraction, *by = slopes.block;
    by[WHITE_FRACTION] = 0;
    for (long j = 0; j < cadence.instruments; ++j) {
        Doubles by_independent = 2 * jitter[j] * fraction * as<double>(by_own[j]),
                by_shared = as<double>(by_nightly[j]);
        slopes.jitter[j] = by_independent * fraction + by_shared * shared;
        by[WHITE_FRACTION] += jitter[j] * (by_independent - by_shared * fraction / shared);
    }
    auto by_log_sizes = [&](int i) { return as<double>(by_log_size[i] + by_log_size[i + 1]); };
    if constexpr (N >= SHORT_LIVED) {
        by[SHORT_AMPLITUDE] = by_log_sizes(1) / block[SHORT_AMPLITUDE];
        by[SHORT_TIMESCALE] = -as<double>(by_short_rate * square(states.short_rate));
    }
    if constexpr (N == ROTATION) {
        Doubles first = by_log_sizes(3), second = by_log_sizes(5), third = by_log_sizes(7), h = block[SPOT_HARMONIC];
        Doubles by_log_lifetime = -as<double>(by_spot_rate * states.spot_rate), frequency = 1 / block[SPOT_PERIOD];
        by[SPOT_AMPLITUDE] = (first + second + third + as<double>(by_log_size[STEADY_STATE])) / block[SPOT_AMPLITUDE];
        by[SPOT_PERIOD] = (by_log_lifetime - as<double>(by_frequency) * frequency) * frequency;
        by[SPOT_TURNS] = by_log_lifetime / block[SPOT_TURNS];
        by[SPOT_HARMONIC] = (third + 0.5 * second) / h - (first + 0.5 * second) / (1 - h);
    }
}

template <class T>
Doubles Noise::log_likelihood(Lanes<T>* residual, const Doubles* jitter, const Doubles* block,
                              const NoiseSlopes* slopes) const {
    require(long(variance.size()) == cadence.epochs, "the noise has no variances");
    if (cadence.states == WHITE) return white(residual, jitter, slopes);
    return cadence.with_states([&](auto states) { return filtered<T, states()>(residual, jitter, block, slopes); });
}

template Doubles Noise::log_likelihood(Lanes<float>*, const Doubles*, const Doubles*, const NoiseSlopes*) const;
template Doubles Noise::log_likelihood(Lanes<double>*, const Doubles*, const Doubles*, const NoiseSlopes*) const;

Tables Noise::innovations(const Table& block, const Table& jitter, const Table& variance, const Table& residual) const {
    require(cadence.states != WHITE, "white noise has no filter");
    long epochs = cadence.epochs, lanes = variance.shaped({epochs, ANY}).length(1);
    residual.shaped({epochs, lanes});
    Tables results(2, Table{epochs, lanes});
    for_each_block_of_noise(cadence, block, jitter, lanes, [&](auto& states, long first) {
        Step<double, std::decay_t<decltype(states)>::COUNT> step;
        step.rest();
        for (long n = 0; n < epochs; ++n) {
            states.at(n, step);
            advance(n, step, step, residual.lanes(n, first), variance.lanes(n, first) - square(step.h[0]));
            results[0].set_lanes(n, first, step.z), results[1].set_lanes(n, first, step.D);
        }
    });
    return results;
}
