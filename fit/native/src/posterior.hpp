// The log posterior of planets in one star's velocities, in a sampler's coordinates.
#pragma once

#include "coordinates.hpp"
#include "velocities.hpp"

class Posterior {
  public:
    Posterior(const Curve& curve, const Fields& coordinates, const Fields& velocities, bool single);

    long dimension() const { return coordinates.dimension; }

    // At the coordinates `x`. It is −∞, with a zero `gradient`, where either is not finite. The gradient is optional.
    Doubles evaluate(const Doubles* x, Doubles* gradient) const;

    // For `points` (point, dimension).
    Table log_density(const Table& points) const;
    Tables value_and_gradient(const Table& points) const;

  private:
    template <class T> Doubles evaluate_in(const Doubles* x, Doubles* gradient) const;

    Curve curve;
    Coordinates coordinates;
    Velocities velocities;
    bool single;  // the precision of the work at each epoch
};
