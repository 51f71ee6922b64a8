#include "coordinates.hpp"

namespace {

constexpr double NEGLIGIBLE_EXPONENT = 37;

INLINE Sloped softplus(const Doubles& x) {
    Mask rising = x > 0;
    if (!any(abs(x) < NEGLIGIBLE_EXPONENT) && !any(x < 0)) return {x, 1};
    Doubles small = exp(-abs(x)), sum = 1 + small, inverse = 1 / sum;
    return {max(x, 0) + (log(sum) + (small - (sum - 1)) * inverse), where(rising, inverse, small * inverse)};
}

}  // namespace

std::vector<Terms> read_terms(const Fields& fields, const char* name, long count) {
    std::vector<double> values = fields.list(name, 8 * count);
    std::vector<Terms> terms;
    for (long n = 0; n < count; ++n) {
        auto field = [&](int index) { return values[index * count + n]; };
        terms.push_back({field(0), field(1), field(2), field(3), field(4), field(5), field(6), field(7)});
    }
    return terms;
}

Sloped Terms::log_density(const Doubles& value) const {
    Doubles distance = (value - mean) * inverse_sd;
    Sloped total{constant - 0.5 * distance * distance, -distance * inverse_sd};
    if (power == 0 && curvature == 0) return total;
    Doubles shifted = value + shift, stretch = 1;
    if (taper != 0) {
        Doubles inverse = 1 / value;
        shifted += taper * inverse, stretch -= taper * inverse * inverse;
    }
    Doubles logarithm = log(shifted);
    total.value += (power + curvature * logarithm) * logarithm;
    total.slope += (power + 2 * curvature * logarithm) * stretch / shifted;
    return total;
}

Sloped Terms::log_density_of_e(const Doubles& e) const {
    Sloped total = log_density(e);
    if (tail != 0) total.value += tail * log(1 - e), total.slope -= tail / (1 - e);
    return total;
}

Coordinates::Coordinates(const Fields& fields) {
    long rows = fields.table("rows").shaped({5, ANY}).length(1),
         planets = fields.table("planes").shaped({10, ANY}).length(1);
    require(rows >= 5 * planets, "the planets lack rows");
    auto terms = read_terms(fields, "row_terms", rows), e_terms = read_terms(fields, "e_terms", planets);
    for (long n = 0; n < rows; ++n) {
        auto field = [&, &table = fields.table("rows")](int index) { return table[index * rows + n]; };
        bijectors.push_back({field(0), field(1), field(2), field(3) != 0, field(4) != 0, terms[n]});
        dimension += field(1) > 0;
    }
    for (long n = 0; n < planets; ++n) {
        auto field = [&, &table = fields.table("planes")](int index) { return table[index * planets + n]; };
        planes.push_back({field(0), field(1), field(2), field(3), field(4), field(5), field(6) != 0, field(7) != 0,
                          field(8) != 0, field(9) != 0, e_terms[n]});
    }
}

Doubles Coordinates::decode(const Doubles* x, Doubles* values, Orbit* orbits) const {
    auto* slopes = scratch<RowSlopes, Coordinates>(dimension);
    Doubles log_prior = 0;
    for (long n = 0; n < rows(); ++n) {
        const Bijector& row = bijectors[n];
        if (!(row.width > 0)) {
            values[n] = row.low;
            continue;
        }
        Sloped mapped{*x, 1}, window{0, 0};
        if (row.clipped || row.windowed) {
            Sloped above = softplus(*x), beyond{0, 0};
            if (any(*x > row.span - NEGLIGIBLE_EXPONENT)) beyond = softplus(*x - row.span);
            if (row.clipped) mapped = {above.value - beyond.value, above.slope - beyond.slope};
            if (row.windowed) window = {*x - above.value - beyond.value, 1 - above.slope - beyond.slope};
        }
        values[n] = row.low + row.width * mapped.value;
        Sloped prior;
        if (n < planets()) {  // a frequency, whose prior is stated on the period
            Doubles period = 1 / values[n];
            prior = row.terms.log_density(period);
            prior.value += 2 * log(period), prior.slope = -(prior.slope * period + 2) * period;
        } else {
            prior = row.terms.log_density(values[n]);
        }
        log_prior += window.value + prior.value;
        *slopes++ = {row.width * mapped.slope, window.slope + prior.slope * row.width * mapped.slope};
        ++x;
    }
    auto* saved = scratch<PlanetSlopes, Coordinates>(planets());
    for (long n = 0; n < planets(); ++n) log_prior += decode_planet(planes[n], values + n, orbits[n], saved[n]);
    return log_prior;
}

Doubles Coordinates::decode_planet(const Plane& plane, const Doubles* rows, Orbit& orbit, PlanetSlopes& saved) const {
    Doubles frequency = rows[0], phase = rows[planets()], u = rows[2 * planets()], v = rows[3 * planets()];
    Doubles k = rows[4 * planets()], north = v + 1e-12, e = u, omega_turns = v * (1 / TURN);
    Sloped prior{0, 0};
    saved.e_by_radial = 1;
    if (plane.polar) {
        Doubles radial = u * u + north * north, inverse_radius = 1 / sqrt(radial);
        Mask outside = radial > plane.rim;
        Doubles excess = where(outside, radial - plane.rim, 1), log_excess = log(excess), inverse = 1 / excess;
        Doubles depth = exp(plane.exponent * log_excess), deepening = plane.exponent * depth * inverse;
        Doubles slab_e = -plane.ceiling * expm1(-depth), growth = (plane.ceiling - slab_e) * deepening;
        Sloped slab = plane.e_terms.log_density_of_e(slab_e);
        slab.value += plane.log_slab + (plane.exponent - 1) * log_excess - depth;
        slab.slope = slab.slope * growth + (plane.exponent - 1) * inverse - deepening;
        prior = {where(outside, slab.value, plane.log_peak - plane.falloff * radial),
                 where(outside, slab.slope, -plane.falloff)};
        e = where(outside, slab_e, 0), saved.e_by_radial = where(outside, growth, 0);
        saved.omega = {u * inverse_radius, north * inverse_radius}, omega_turns = atan2(north, u) * (1 / TURN);
    } else {
        if (plane.free_e) prior = plane.e_terms.log_density_of_e(e);
        saved.omega = direction_at<double>(omega_turns);
    }
    auto [cos, sin] = saved.omega;
    Doubles anomaly = phase - omega_turns;
    saved.anomaly_by_e = 0, saved.anomaly_by_omega = -1 / TURN;
    if (plane.by_periastron) anomaly = -phase * frequency, saved.anomaly_by_omega = 0;
    if (plane.by_conjunction) {
        Doubles axis_ratio = sqrt(1 - e * e), height = axis_ratio * cos, inverse = 1 / (1 + e * sin);
        anomaly = (atan2(height, e + sin) - e * height * inverse) * (1 / TURN) - phase * frequency;
        saved.anomaly_by_e = -height * (2 + e * sin) * inverse * inverse * (1 / TURN);
        saved.anomaly_by_omega = -axis_ratio * square(axis_ratio * inverse) * (1 / TURN);
    }
    orbit = {frequency, anomaly, e, k * cos, k * sin};
    saved.u = u, saved.north = north, saved.k = k, saved.frequency = frequency, saved.phase = phase;
    saved.prior_by_radial = prior.slope;
    return prior.value;
}

void Coordinates::pull_back(Doubles* by_values, const Orbit* by_orbits, Doubles* gradient) const {
    for (long n = 0; n < planets(); ++n) {
        const auto& saved = scratch<PlanetSlopes, Coordinates>(planets())[n];
        const Orbit& by = by_orbits[n];
        auto [cos, sin] = saved.omega;
        Doubles by_omega = saved.k * (cos * by.k_sin - sin * by.k_cos) + by.anomaly * saved.anomaly_by_omega;
        Doubles by_radial = (by.e + by.anomaly * saved.anomaly_by_e) * saved.e_by_radial + saved.prior_by_radial;
        Doubles slopes[] = {by.frequency, by.anomaly, by_radial, by_omega, cos * by.k_cos + sin * by.k_sin};
        if (planes[n].by_conjunction || planes[n].by_periastron) {
            slopes[0] -= by.anomaly * saved.phase, slopes[1] = -by.anomaly * saved.frequency;
        }
        if (planes[n].polar) {
            Doubles turning = by_omega / (square(saved.u) + square(saved.north));
            slopes[2] = 2 * saved.u * by_radial - saved.north * turning;
            slopes[3] = 2 * saved.north * by_radial + saved.u * turning;
        }
        for (int element = 0; element < 5; ++element) by_values[element * planets() + n] = slopes[element];
    }
    const auto* slopes = scratch<RowSlopes, Coordinates>(dimension);
    for (long n = 0; n < rows(); ++n) {
        if (bijectors[n].width > 0) *gradient++ = by_values[n] * slopes->value + slopes->log_prior, ++slopes;
    }
}
