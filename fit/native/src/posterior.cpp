#include "posterior.hpp"

namespace {

// They follow from the curve itself, as in fit/model/fused.py.
template <class T>
Orbit orbit_slopes(const Orbit& orbit, const Direction<T>* f, const Lanes<T>* by_signal,
                   const std::vector<double>& time) {
    Lanes<T> e = as<T>(orbit.e), k_cos = as<T>(orbit.k_cos), k_sin = as<T>(orbit.k_sin);
    Lanes<T> by_frequency = 0, by_anomaly = 0, by_e = 0, by_cos = 0, by_sin = 0, by_level = 0;
    for (size_t n = 0; n < time.size(); ++n) {
        auto [cos, sin] = f[n];
        Lanes<T> against_f = by_signal[n] * (k_cos * sin + k_sin * cos), closeness = 1 + e * cos;
        Lanes<T> against_phase = against_f * closeness * closeness;
        by_frequency -= against_phase * time[n], by_anomaly -= against_phase, by_e -= against_f * sin * (1 + closeness);
        by_cos += by_signal[n] * (cos + e), by_sin -= by_signal[n] * sin, by_level += by_signal[n];
    }
    Doubles flattening = 1 / (1 - orbit.e * orbit.e), per_turn = TURN * flattening * sqrt(flattening);
    return {as<double>(by_frequency) * per_turn, as<double>(by_anomaly) * per_turn,
            as<double>(by_e) * flattening + orbit.k_cos * as<double>(by_level), as<double>(by_cos), as<double>(by_sin)};
}

}  // namespace

Posterior::Posterior(const Curve& curve, const Fields& of_coordinates, const Fields& of_velocities, bool single)
    : curve(curve), coordinates(of_coordinates), velocities(of_velocities, coordinates.rows()), single(single) {}

template <class T> Doubles Posterior::evaluate_in(const Doubles* x, Doubles* gradient) const {
    long rows = coordinates.rows(), planets = coordinates.planets(), epochs = velocities.epochs;
    const std::vector<double>& time = velocities.noise.cadence.time;
    Doubles *values = scratch<Doubles, Coordinates>(2 * rows), *slopes = values + rows;
    auto* orbits = scratch<Orbit, Posterior>(planets);
    auto* rest = scratch<Lanes<T>, Posterior>(epochs);
    auto* anomalies = scratch<Direction<T>, Posterior>(planets * epochs);

    Doubles total = coordinates.decode(x, values, orbits);
    velocities.subtract_background(values, rest);
    for (long planet = 0; planet < planets; ++planet) {
        const Orbit& orbit = orbits[planet];
        Direction<T>* f = anomalies + planet * epochs;
        curve.trace(curve.prepare<T>(orbit.e), orbit.frequency, orbit.anomaly, time, f);
        Lanes<T> e = as<T>(orbit.e), k_cos = as<T>(orbit.k_cos), k_sin = as<T>(orbit.k_sin);
        for (long n = 0; n < epochs; ++n) rest[n] -= k_cos * (f[n].cos + e) - k_sin * f[n].sin;
    }
    if (!gradient) return total + velocities.log_density(values, rest, nullptr);
    total += velocities.log_density(values, rest, slopes);
    for (long n = 0; n < planets; ++n) orbits[n] = orbit_slopes(orbits[n], anomalies + n * epochs, rest, time);
    coordinates.pull_back(slopes, orbits, gradient);
    return total;
}

Doubles Posterior::evaluate(const Doubles* x, Doubles* gradient) const {
    Doubles value = single ? evaluate_in<float>(x, gradient) : evaluate_in<double>(x, gradient), sum = value;
    long slopes = gradient ? dimension() : 0;
    for (long n = 0; n < slopes; ++n) sum += gradient[n];
    Mask sound = is_finite(sum);
    for (long n = 0; n < slopes; ++n) gradient[n] = where(sound, gradient[n], 0);
    return where(sound, value, -ENDLESS);
}

Table Posterior::log_density(const Table& points) const {
    Table values{points.shaped({ANY, dimension()}).length()};
    std::vector<Doubles> x(dimension());
    for (long first = 0; first < points.length(); first += WIDTH) {
        points.points(first, x.data());
        values.set_lanes(0, first, evaluate(x.data(), nullptr));
    }
    return values;
}

Tables Posterior::value_and_gradient(const Table& points) const {
    long count = points.shaped({ANY, dimension()}).length();
    Tables results{Table{count}, Table{count, dimension()}};
    std::vector<Doubles> x(dimension()), gradient(dimension());
    for (long first = 0; first < count; first += WIDTH) {
        points.points(first, x.data());
        results[0].set_lanes(0, first, evaluate(x.data(), gradient.data()));
        results[1].set_points(first, gradient.data());
    }
    return results;
}
