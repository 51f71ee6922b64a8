#include "mixture.hpp"

void Mixture::fill_parts(const Doubles* x, Doubles* parts) const {
    long d = dimension();
    Doubles* offset = scratch<Doubles, Mixture>(d);
    for (long k = 0; k < size(); ++k) {
        for (long i = 0; i < d; ++i) offset[i] = x[i] - means[k * d + i];
        Doubles distance = 0;
        const double* matrix = &whitening.values[k * d * d];
        long j = 0;
        for (; j + 4 <= d; j += 4) {  // four sums at a time keep the processor busy
            Doubles white[4] = {};
            for (long i = 0; i < d; ++i) UNROLLED
                for (int n = 0; n < 4; ++n) white[n] += offset[i] * matrix[i * d + j + n];
            UNROLLED for (const Doubles& each : white)
                distance += each * each;
        }
        for (; j < d; ++j) {
            Doubles white = 0;
            for (long i = 0; i < d; ++i) white += offset[i] * matrix[i * d + j];
            distance += white * white;
        }
        Doubles base = 1 + distance * (1 / degrees);
        parts[k] = where(base == ENDLESS, -ENDLESS, log_scales[k] - (degrees + d) / 2 * log(base));
    }
}

Doubles Mixture::log_density(const Doubles* x, Doubles* parts) const {
    fill_parts(x, parts);
    if (size() == 1) return parts[0];
    Doubles peak = -ENDLESS, sum = 0;
    for (long k = 0; k < size(); ++k) peak = max(parts[k], peak);
    for (long k = 0; k < size(); ++k) sum += exp(parts[k] - peak);
    return where(peak == -ENDLESS, peak, peak + log(sum));
}

Table Mixture::log_densities(const Table& points) const {
    Table values{points.shaped({ANY, dimension()}).length()};
    std::vector<Doubles> x(dimension()), parts(size());
    for (long first = 0; first < points.length(); first += WIDTH) {
        points.points(first, x.data());
        values.set_lanes(0, first, log_density(x.data(), parts.data()));
    }
    return values;
}

Table Mixture::log_parts(const Table& points) const {
    Table values{size(), points.shaped({ANY, dimension()}).length()};
    std::vector<Doubles> x(dimension()), parts(size());
    for (long first = 0; first < points.length(); first += WIDTH) {
        points.points(first, x.data());
        fill_parts(x.data(), parts.data());
        for (long k = 0; k < size(); ++k) values.set_lanes(k, first, parts[k]);
    }
    return values;
}
