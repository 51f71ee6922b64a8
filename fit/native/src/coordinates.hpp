// From a sampler's coordinates to parameters and their prior, and back for the gradient.
// The formulae are those of bijectors.py, eccentricity.py and orbit_transforms.py in fit/model.
#pragma once

#include "curve.hpp"

// A value and its derivative.
struct Sloped {
    Doubles value, slope;
};

// As in fit/spec/priors.py.
struct Terms {
    double constant, shift, power, curvature, tail, mean, inverse_sd, taper;

    Sloped log_density(const Doubles& value) const;  // without the tail
    Sloped log_density_of_e(const Doubles& e) const;
};

// So many priors, from the field (term, prior) of this name.
std::vector<Terms> read_terms(const Fields& fields, const char* name, long count);

class Coordinates {
  public:
    explicit Coordinates(const Fields& fields);

    long dimension = 0;

    long rows() const { return bijectors.size(); }
    long planets() const { return planes.size(); }

    // Fills `values` (row) and `orbits` from the free coordinates `x`, and gives the log prior.
    Doubles decode(const Doubles* x, Doubles* values, Orbit* orbits) const;

    // The `gradient` of the log prior and of a function with these slopes, at the point last decoded.
    // The first rows of `by_values` are overwritten.
    void pull_back(Doubles* by_values, const Orbit* by_orbits, Doubles* gradient) const;

  private:
    struct Bijector {
        double low, width, span;
        bool clipped, windowed;
        Terms terms;
    };
    struct Plane {
        double ceiling, exponent, rim, log_peak, falloff, log_slab;
        bool polar, free_e, by_conjunction, by_periastron;
        Terms e_terms;
    };
    struct RowSlopes {
        Doubles value, log_prior;  // by the coordinate
    };
    struct PlanetSlopes {
        Doubles u, north, k, frequency, phase;
        Direction<double> omega;
        Doubles e_by_radial, prior_by_radial;  // the radial variable is the squared radius if polar, and otherwise e
        Doubles anomaly_by_e, anomaly_by_omega;
    };

    Doubles decode_planet(const Plane& plane, const Doubles* rows, Orbit& orbit, PlanetSlopes& saved) const;

    std::vector<Bijector> bijectors;
    std::vector<Plane> planes;
};
