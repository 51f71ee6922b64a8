// The density of a `Mixture` of Student-t ellipsoids: see fit/stats/mixture.py.
#pragma once

#include "elementary.hpp"
#include "table.hpp"

class Mixture {
  public:
    Table means;

    // `whitening` has the transposed inverses of the roots.
    Mixture(const Table& means, const Table& whitening, const Table& log_scales, double degrees)
        : means(means.shaped({ANY, ANY})), whitening(whitening.shaped({size(), dimension(), dimension()})),
          log_scales(log_scales.shaped({size()})), degrees(degrees) {}

    long size() const { return means.length(); }
    long dimension() const { return means.length(1); }

    // At `x`, with each component's weighted log density in `parts`.
    Doubles log_density(const Doubles* x, Doubles* parts) const;

    // For `points` (point, dimension): (point) and (component, point).
    Table log_densities(const Table& points) const;
    Table log_parts(const Table& points) const;

  private:
    void fill_parts(const Doubles* x, Doubles* parts) const;

    Table whitening, log_scales;
    double degrees;
};
