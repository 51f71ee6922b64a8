#include "scan.hpp"

#include <algorithm>

namespace {

constexpr long ROWS_AT_ONCE = Floats::PARTS > 1 ? 2 : 4;  // as many as there are registers for
constexpr long RUN = 64;  // epochs, after which a sum moves to double precision: the equations are small differences

}  // namespace

Scan::Scan(const Curve& curve, const Table& time, const Tables& whitener, const Table& rows, bool single)
    : curve(curve), time(time.values), filter(whitener), rows(rows.shaped({ANY, time.size()})), single(single) {
    require(filter.epochs == time.size() && rows.length() > 0, "the scan's arrays do not match");
}

template <class T> Table Scan::normal_equations_in(const Table& shapes) const {
    long trials = shapes.shaped({3, ANY}).length(1), epochs = time.size();
    long padded = (rows.length() + ROWS_AT_ONCE - 1) / ROWS_AT_ONCE * ROWS_AT_ONCE;
    std::vector<T> directions(rows.values.begin(), rows.values.end()), weights(epochs);
    directions.resize(padded * epochs);
    for (long n = 0; n < epochs; ++n) weights[n] = filter.scale[n] * filter.scale[n];
    std::vector<Direction<T>> f(epochs);
    std::vector<Lanes<T>> c(epochs), s(epochs);
    std::vector<Direction<double>> on(padded);
    Table equations{5, trials};

    for (long first = 0; first < trials; first += WIDTH) {
        Doubles e = shapes.lanes(2, first);
        curve.trace(curve.prepare<T>(e), shapes.lanes(0, first), shapes.lanes(1, first), time, f.data());
        Lanes<T> level = as<T>(e);
        for (long n = 0; n < epochs; ++n) c[n] = f[n].cos + level, s[n] = -f[n].sin;
        std::fill(on.begin(), on.end(), Direction<double>{0, 0});
        for (long start = 0; start < epochs; start += RUN) {
            for (long row = 0; row < padded; row += ROWS_AT_ONCE) {
                Direction<T> sums[ROWS_AT_ONCE] = {};
                for (long n = start; n < std::min(start + RUN, epochs); ++n) {
                    UNROLLED for (int r = 0; r < ROWS_AT_ONCE; ++r) {
                        T direction = directions[(row + r) * epochs + n];
                        sums[r].cos += direction * c[n], sums[r].sin += direction * s[n];
                    }
                }
                UNROLLED for (int r = 0; r < ROWS_AT_ONCE; ++r) {
                    on[row + r].cos += as<double>(sums[r].cos), on[row + r].sin += as<double>(sums[r].sin);
                }
            }
        }

        filter.innovate(c.data()), filter.innovate(s.data());
        Doubles cc = 0, cs = 0, ss = 0;
        for (long start = 0; start < epochs; start += RUN) {
            Lanes<T> sums[3] = {};
            for (long n = start; n < std::min(start + RUN, epochs); ++n) {
                Lanes<T> weighted = weights[n] * c[n];
                sums[0] += weighted * c[n], sums[1] += weighted * s[n], sums[2] += weights[n] * s[n] * s[n];
            }
            cc += as<double>(sums[0]), cs += as<double>(sums[1]), ss += as<double>(sums[2]);
        }
        for (long row = 1; row < rows.length(); ++row) {
            cc -= square(on[row].cos), cs -= on[row].cos * on[row].sin, ss -= square(on[row].sin);
        }
        Doubles results[] = {cc, cs, ss, on[0].cos, on[0].sin};
        for (int n = 0; n < 5; ++n) equations.set_lanes(n, first, results[n]);
    }
    return equations;
}

Table Scan::normal_equations(const Table& shapes) const {
    return single ? normal_equations_in<float>(shapes) : normal_equations_in<double>(shapes);
}
