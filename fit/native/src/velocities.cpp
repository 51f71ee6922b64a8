#include "velocities.hpp"

namespace {

constexpr double WALL = 30;  // how much steeper than the posterior it is, beyond an offset's range

struct Offset {
    Doubles mean, inverse_of_mean, variance, best, value, outside;  // the last is the distance beyond the range
};

}  // namespace

Velocities::Velocities(const Fields& fields, long rows)
    : noise(fields), epochs(noise.cadence.epochs), averaging(fields.list("averaging", epochs)),
      velocity(fields.list("velocity", epochs)), linear_rows(fields.indices("linear_rows", ANY, rows)) {
    long count = noise.cadence.instruments;
    regressors = fields.list("regressors", epochs * linear_rows.size());
    jitter_row = fields.indices("jitter_row", 1, rows - count + 1)[0];
    offset_row = fields.indices("offset_row", 1, rows - count + 1)[0];
    if (noise.cadence.states != WHITE) noise_row = fields.indices("noise_row", 1, rows - noise.cadence.labels() + 1)[0];
    for (long j = 0; j < count; ++j) {
        auto field = [&, &table = fields.table("offsets").shaped({8, count})](int index) {
            return table[index * count + j];
        };
        instruments.push_back({field(0), field(1), field(2), field(3), field(4), field(5), field(6), field(7)});
    }
}

template <class T> void Velocities::subtract_background(const Doubles* values, Lanes<T>* rest) const {
    for (long n = 0; n < epochs; ++n) rest[n] = velocity[n];
    for (size_t signal = 0; signal < linear_rows.size(); ++signal) {
        Lanes<T> coefficient = as<T>(values[linear_rows[signal]]);
        for (long n = 0; n < epochs; ++n) rest[n] -= regressors[signal * epochs + n] * coefficient;
    }
}

template <class T> Doubles Velocities::log_density(const Doubles* values, Lanes<T>* rest, Doubles* slopes) const {
    const std::vector<int>& instrument = noise.cadence.instrument;
    long count = instruments.size();
    auto* offsets = scratch<Offset, Velocities>(count);
    auto* shifts = scratch<Lanes<T>, Velocities>(count);
    // An instrument's epochs mostly come in runs, over which a sum stays in a register.
    auto for_each_run = [&](auto work) {
        for (long start = 0, end = 0; start < epochs; start = end) {
            while (end < epochs && end < start + 32 && instrument[end] == instrument[start]) ++end;
            work(instrument[start], start, end);
        }
    };

    for (long j = 0; j < count; ++j) offsets[j].mean = 0;
    for_each_run([&](int j, long start, long end) {
        Lanes<T> sum = 0;
        for (long n = start; n < end; ++n) sum += averaging[n] * rest[n];
        offsets[j].mean += as<double>(sum);
    });
    Doubles total = 0;
    for (long j = 0; j < count; ++j) {
        const Instrument& prior = instruments[j];
        Offset& offset = offsets[j];
        shifts[j] = prior.mean;
        if (!prior.free) continue;
        offset.inverse_of_mean = 1 / (prior.stated + prior.share * square(values[jitter_row + j]));
        Doubles precision = offset.inverse_of_mean + prior.precision;
        offset.variance = 1 / precision;
        offset.best = (offset.mean * offset.inverse_of_mean + prior.mean * prior.precision) * offset.variance;
        offset.value = offset.best + values[offset_row + j] * sqrt(offset.variance);
        Doubles allowed = min(max(offset.value, prior.low), prior.high);
        offset.outside = offset.value - allowed, shifts[j] = as<T>(allowed);
        total += prior.constant + 0.5 * (log(offset.variance) - square(offset.value - prior.mean) * prior.precision -
                                         square(WALL * offset.outside) * precision);
    }
    for (long n = 0; n < epochs; ++n) rest[n] -= shifts[instrument[n]];
    if (!slopes) return total + noise.log_likelihood(rest, values + jitter_row, values + noise_row, nullptr);

    NoiseSlopes by_noise{slopes + jitter_row, slopes + noise_row};
    total += noise.log_likelihood(rest, values + jitter_row, values + noise_row, &by_noise);
    for (long j = 0; j < count; ++j) shifts[j] = 0;
    for_each_run([&](int j, long start, long end) {
        Lanes<T> sum = 0;
        for (long n = start; n < end; ++n) sum += rest[n];
        shifts[j] -= sum;
    });
    for (long j = 0; j < count; ++j) {
        const Instrument& prior = instruments[j];
        const Offset& offset = offsets[j];
        Doubles by_allowed = as<double>(shifts[j]);
        shifts[j] = 0, slopes[offset_row + j] = 0;
        if (!prior.free) continue;
        Doubles precision = offset.inverse_of_mean + prior.precision, push = WALL * WALL * offset.outside * precision;
        Doubles by_value =
            where(offset.outside == 0, by_allowed, -push) - (offset.value - prior.mean) * prior.precision;
        Doubles by_log_variance = 0.5 * (1 + push * offset.outside + by_value * (offset.best + offset.value));
        Doubles by_of_mean =
            offset.variance * square(offset.inverse_of_mean) * (by_log_variance - by_value * offset.mean);
        slopes[offset_row + j] = by_value * sqrt(offset.variance);
        slopes[jitter_row + j] += 2 * prior.share * values[jitter_row + j] * by_of_mean;
        shifts[j] = as<T>(by_value * offset.variance * offset.inverse_of_mean);  // by the mean
    }
    for (long n = 0; n < epochs; ++n) rest[n] = -rest[n] - averaging[n] * shifts[instrument[n]];
    for (size_t signal = 0; signal < linear_rows.size(); ++signal) {
        Lanes<T> sum = 0;
        for (long n = 0; n < epochs; ++n) sum += regressors[signal * epochs + n] * rest[n];
        slopes[linear_rows[signal]] = as<double>(sum);
    }
    return total;
}

template void Velocities::subtract_background(const Doubles*, Lanes<float>*) const;
template void Velocities::subtract_background(const Doubles*, Lanes<double>*) const;
template Doubles Velocities::log_density(const Doubles*, Lanes<float>*, Doubles*) const;
template Doubles Velocities::log_density(const Doubles*, Lanes<double>*, Doubles*) const;
