// The sparse route's kernels for one set of lines: see conditional.py, proposal.py and screen.py in fit/sample/sparse.
#pragma once

#include "coordinates.hpp"
#include "velocities.hpp"

class Sparse {
  public:
    // The blocks of parameters that follow the orbit have so many `rows`, of which the standardised offsets are last.
    Sparse(const Curve& curve, const Fields& velocities, long rows, const Fields& planet);

    // For `states` with this `frequency` and these `others` rows: e, K cos ω, K sin ω, and the log weight but for the
    // frequency's share. With `geometry` there follow those rows of `complete`, and the slope of e by its coordinate.
    Table weigh(bool geometry, const Table& states, const Table& frequency, const Table& others) const;

    // As `score`, with the same arrays.
    Table score(bool single, const Table& frequency, const Table& log_ratio, const Table& families) const;

    static constexpr int FAMILY = 32;

  private:
    struct Series;
    template <class T> Table score_in(const Table& frequency, const Table& log_ratio, const Table& families) const;
    Doubles eccentricity(const Doubles& unit) const;
    Doubles amplitude_ratio(const Doubles& k) const;

    Curve curve;
    Velocities velocities;
    long rows;
    std::vector<double> e_quantiles, scales, log_mimic, log_k_range, k_range;
    double p_eccentric, edge;
    Terms k_terms;
};
