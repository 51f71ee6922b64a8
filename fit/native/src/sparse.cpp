#include "sparse.hpp"

#include <algorithm>

namespace {

using Column = std::vector<Doubles>;

// Where each of `unit`, from 0 to 1, lies among so many even `cells`.
struct Places {
    int cell[WIDTH];
    Doubles within;

    INLINE Places(const Doubles& unit, long cells) {
        Doubles position = where(unit > 0, min(unit, 1 - 1e-12), 0) * cells, nearest = rint(position);
        Doubles below = where(nearest > position, nearest - 1, nearest);
        within = position - below;
        for (int lane = 0; lane < WIDTH; ++lane) cell[lane] = below[lane];
    }

    INLINE Doubles in(const double* table) const {
        double values[WIDTH];
        for (int lane = 0; lane < WIDTH; ++lane) values[lane] = table[cell[lane]];
        return gather(values, 1, WIDTH);
    }

    INLINE Doubles between(const double* table) const {
        Doubles low = in(table);
        return low + within * (in(table + 1) - low);
    }
};

Doubles interpolate(const std::vector<double>& table, const Doubles& unit) {
    return Places(unit, table.size() - 1).between(table.data());
}

}  // namespace

// The velocities under each lane's jitter and linear signals, with Gaussian weights.
struct Sparse::Series {
    const Velocities& star;
    const std::vector<int>& instrument;
    Column precision, means, weights, rest, centred;  // the first two are by instrument

    explicit Series(const Velocities& star)
        : star(star), instrument(star.noise.cadence.instrument), precision(star.instruments.size()), means(precision),
          weights(star.epochs), rest(weights), centred(weights) {}

    void under(const Doubles* values) {
        for (size_t j = 0; j < precision.size(); ++j) {
            precision[j] =
                1 / (star.instruments[j].stated + star.instruments[j].share * square(values[star.jitter_row + j]));
        }
        star.subtract_background(values, rest.data());
        for (long n = 0; n < star.epochs; ++n) {
            const auto& own = star.instruments[instrument[n]];
            weights[n] = star.averaging[n] * precision[instrument[n]], centred[n] = rest[n] - (1 - own.free) * own.mean;
        }
        centre(centred);
    }

    // Takes away the means that are free.
    void centre(Column& column) {
        std::fill(means.begin(), means.end(), 0);
        for (long n = 0; n < star.epochs; ++n) means[instrument[n]] += star.averaging[n] * column[n];
        for (long n = 0; n < star.epochs; ++n) column[n] -= star.instruments[instrument[n]].free * means[instrument[n]];
    }

    Doubles product(const Column& a, const Column& b) const {
        Doubles total = 0;
        for (long n = 0; n < star.epochs; ++n) total += weights[n] * a[n] * b[n];
        return total;
    }
};

Sparse::Sparse(const Curve& curve, const Fields& of_velocities, long rows, const Fields& planet)
    : curve(curve), velocities(of_velocities, rows), rows(rows), e_quantiles(planet.list("e_quantiles")),
      scales(planet.list("scales")), log_mimic(planet.list("log_mimic")), log_k_range(planet.list("log_k_range", 2)),
      k_range(planet.list("k_range", 2)), p_eccentric(planet.number("p_eccentric")), edge(planet.number("edge")),
      k_terms(read_terms(planet, "k_terms", 1)[0]) {
    require(e_quantiles.size() > 1 && log_mimic.size() > 1 && !scales.empty(), "a table is empty");
}

Doubles Sparse::eccentricity(const Doubles& unit) const {
    Doubles share = (unit - 1 + p_eccentric) / p_eccentric;
    return where(share < 0, 0, interpolate(e_quantiles, share));
}

// The logarithm of the real prior over the conditional's.
Doubles Sparse::amplitude_ratio(const Doubles& k) const {
    Doubles log_k = log(k),
            mimic = interpolate(log_mimic, (log_k - log_k_range[0]) / (log_k_range[1] - log_k_range[0]));
    return where((k < k_range[0]) | (k > k_range[1]), -ENDLESS, k_terms.log_density(k).value - log_k - mimic);
}

Table Sparse::weigh(bool geometry, const Table& states, const Table& frequency, const Table& others) const {
    long lanes = frequency.shaped({ANY}).length(), epochs = velocities.epochs, count = velocities.instruments.size();
    long normal = states.shaped({ANY, lanes}).length() - 2 - count, drawn = others.shaped({ANY, lanes}).length();
    require(normal >= 4 && drawn + count <= rows, "the states do not match the star");
    const std::vector<double>& time = velocities.noise.cadence.time;
    Table results{geometry ? 17 : 4, lanes};
    Series series(velocities);
    Column values(rows, 0), c(epochs), s(epochs), left(epochs), columns[3] = {c, c, c};
    std::vector<Direction<double>> f(epochs);

    for (long first = 0; first < lanes; first += WIDTH) {
        long filled = 0;
        auto give = [&](const Doubles& row) { results.set_lanes(filled++, first, row); };
        auto unit = [&](long row) { return min(max(states.lanes(row, first), edge), 1 - edge); };
        Doubles deviates[] = {states.lanes(normal, first), states.lanes(normal + 1, first)};
        Doubles base = square(deviates[0]) + square(deviates[1]);
        for (long row = 0; row < drawn; ++row) values[row] = others.lanes(row, first);
        for (long j = 0; j < count; ++j) {
            values[drawn + j] = states.lanes(normal + 2 + j, first);
            base += velocities.instruments[j].free * (square(values[drawn + j]) + std::log(TURN));
        }
        Doubles e = eccentricity(unit(1)), scale = Places(unit(3), scales.size()).in(scales.data()),
                ridge = 1 / square(scale);
        series.under(values.data());
        curve.trace(curve.prepare<double>(e), frequency.lanes(0, first), unit(2), time, f.data());
        for (long n = 0; n < epochs; ++n) c[n] = f[n].cos + e, s[n] = -f[n].sin;
        series.centre(c), series.centre(s);

        Doubles cc = series.product(c, c) + ridge, cs = series.product(c, s), ss = series.product(s, s) + ridge;
        Doubles determinant = cc * ss - cs * cs, inverse = 1 / determinant;
        auto overlap = [&](const Column& column) {
            return Direction<double>{series.product(column, c), series.product(column, s)};
        };
        auto solve = [&](const Direction<double>& by) {
            return Direction<double>{(ss * by.cos - cs * by.sin) * inverse, (cc * by.sin - cs * by.cos) * inverse};
        };
        Direction<double> best = solve(overlap(series.centred));
        Doubles across = deviates[1] * sqrt(cc * inverse), k_sin = best.sin + across;
        Doubles k_cos = best.cos + (deviates[0] * sqrt(cc) - across * cs) / cc;
        Doubles k = sqrt(square(k_cos) + square(k_sin));
        Doubles total =
            0.5 * (base - square(k) * ridge - log(determinant * square(square(scale)))) + amplitude_ratio(k);
        for (long n = 0; n < epochs; ++n) left[n] = series.rest[n] - k_cos * (f[n].cos + e) + k_sin * f[n].sin;
        total += velocities.log_density(values.data(), left.data(), nullptr);
        give(e), give(k_cos), give(k_sin), give(where(is_finite(total), total, -1e100));
        if (!geometry) continue;

        Doubles flattening = 1 / ((1 - e) * (1 + e)), per_turn = TURN * flattening * sqrt(flattening);
        for (long n = 0; n < epochs; ++n) {
            Doubles along_f = -best.cos * f[n].sin - best.sin * f[n].cos, closeness = 1 + e * f[n].cos;
            columns[2][n] = along_f * square(closeness) * per_turn, columns[0][n] = columns[2][n] * time[n];
            columns[1][n] = along_f * f[n].sin * (1 + closeness) * flattening + best.cos;
            left[n] = series.centred[n] - best.cos * c[n] - best.sin * s[n];
        }
        Direction<double> overlaps[3];
        for (int i = 0; i < 3; ++i)
            series.centre(columns[i]), overlaps[i] = overlap(columns[i]), give(series.product(columns[i], left));
        for (int i = 0; i < 3; ++i) {
            Direction<double> follow = solve(overlaps[i]);
            for (int j = 0; j < 3; ++j) {
                give(series.product(columns[i], columns[j]) - follow.cos * overlaps[j].cos -
                     follow.sin * overlaps[j].sin);
            }
        }
        give((eccentricity(states.lanes(1, first) + 1e-3) - e) * 1e3);
    }
    return results;
}

template <class T> Table Sparse::score_in(const Table& frequency, const Table& log_ratio, const Table& families) const {
    long tiles = families.shaped({ANY, ANY, ANY}).length(), height = families.length(1), lanes = families.length(2);
    long cells = log_ratio.shaped({frequency.size()}).size() - 1, epochs = velocities.epochs,
         count = velocities.instruments.size();
    require(cells > 0 && height >= 5 && height <= 5 + rows, "the screen's arrays do not match");
    Table scores{tiles, FAMILY, lanes};
    Series series(velocities);
    Column given(5 + rows, 0);
    std::vector<Direction<T>> f(epochs);
    std::vector<Lanes<T>> weights(epochs), pulls(epochs), centring(count);
    std::vector<std::vector<long>> epochs_of(count);
    for (long n = 0; n < epochs; ++n) epochs_of[series.instrument[n]].push_back(n);

    for (long tile = 0; tile < tiles; ++tile)
        for (long first = 0; first < lanes; first += WIDTH) {
            for (long row = 0; row < height; ++row) given[row] = families.lanes(tile * height + row, first);
            series.under(&given[5]);
            Doubles log_base = -2 * log(given[4]) - 0.5 * series.product(series.centred, series.centred), whole = 0;
            for (long j = 0; j < count; ++j) {
                double free = velocities.instruments[j].free;
                log_base += 0.5 * (epochs_of[j].size() - free) * log(series.precision[j]);
                centring[j] = as<T>(free / series.precision[j]), whole += series.precision[j];
            }
            for (long n = 0; n < epochs; ++n)
                weights[n] = as<T>(series.weights[n]), pulls[n] = as<T>(series.weights[n] * series.centred[n]);
            Lanes<T> ridge = as<T>(1 / square(given[4]) + 1e-6 * whole), e = as<T>(given[3]);
            auto shape = curve.prepare<T>(given[3]);

            for (int member = 0; member < FAMILY; ++member) {
                Places places((member + given[0]) * (1.0 / FAMILY), cells);
                Doubles anomaly = given[1] + member * given[2];
                curve.trace(shape, places.between(frequency.values.data()), anomaly, velocities.noise.cadence.time,
                            f.data());
                Lanes<T> cc = ridge, cs = 0, ss = ridge, by_c = 0, by_s = 0;
                for (long j = 0; j < count; ++j) {
                    Lanes<T> sum_c = 0, sum_s = 0;
                    for (long n : epochs_of[j]) {
                        Lanes<T> c = f[n].cos + e, s = -f[n].sin, weighted_c = weights[n] * c,
                                 weighted_s = weights[n] * s;
                        cc += weighted_c * c, cs += weighted_c * s, ss += weighted_s * s;
                        by_c += pulls[n] * c, by_s += pulls[n] * s, sum_c += weighted_c, sum_s += weighted_s;
                    }
                    cc -= centring[j] * sum_c * sum_c, cs -= centring[j] * sum_c * sum_s,
                        ss -= centring[j] * sum_s * sum_s;
                }
                Lanes<T> determinant = cc * ss - cs * cs;
                Lanes<T> explained = (ss * by_c * by_c - 2 * cs * by_c * by_s + cc * by_s * by_s) / determinant;
                Doubles total =
                    log_base + places.in(log_ratio.values.data()) + as<double>(0.5 * (explained - log(determinant)));
                scores.set_lanes(tile * FAMILY + member, first, where(is_finite(total), max(total, -1e30), -1e30));
            }
        }
    return scores;
}

Table Sparse::score(bool single, const Table& frequency, const Table& log_ratio, const Table& families) const {
    return single ? score_in<float>(frequency, log_ratio, families) : score_in<double>(frequency, log_ratio, families);
}
