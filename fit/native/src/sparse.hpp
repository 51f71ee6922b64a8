// The sparse route's kernels for one set of lines: `complete` and `score` in fit/sample/sparse, with the same arrays.
#pragma once

#include "curve.hpp"
#include "velocities.hpp"

class Sparse {
  public:
    // The blocks of parameters that follow the orbit have so many `rows`.
    Sparse(const Curve& curve, const Fields& velocities, long rows)
        : curve(curve), velocities(velocities, rows), rows(rows) {}

    Table complete(bool geometry, const Table& packed) const;
    Table score(bool single, const Table& frequency, const Table& log_ratio, const Table& families) const;

    static constexpr int FAMILY = 32;

  private:
    struct Series;
    template <class T> Table score_in(const Table& frequency, const Table& log_ratio, const Table& families) const;

    Curve curve;
    Velocities velocities;
    long rows;
};
