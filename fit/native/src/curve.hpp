// The true anomaly along an orbit, from the emulator's weights or by solving Kepler's equation.
#pragma once

#include "elementary.hpp"
#include "table.hpp"

// As `Orbits` in fit/model/parameters.py.
struct Orbit {
    Doubles frequency, anomaly, e, k_cos, k_sin;
};

class Curve {
  public:
    static constexpr int MOST_COEFFICIENTS = 33;

    // The work done once for each eccentricity.
    template <class T> struct Prepared {
        Doubles e;
        bool learned, solved;  // whether any lane needs the emulator, and the solver
        Lanes<T> coefficients[MOST_COEFFICIENTS];
    };

    explicit Curve(const Fields& fields);

    template <class T> Prepared<T> prepare(const Doubles& e) const;

    // At each of `time`, in the precision T. Beyond the emulator's domain the solver answers.
    template <class T>
    void trace(const Prepared<T>& shape, const Doubles& frequency, const Doubles& anomaly,
               const std::vector<double>& time, Direction<T>* into) const;

    // (epoch, lane), summed over `orbits` (element, planet, lane).
    Table velocity(const Table& orbits, const Table& time) const;

  private:
    static constexpr int SHIPPED_DEGREE = 7;

    template <class T>
    void solve(const Doubles& e, const Doubles& frequency, const Doubles& anomaly, const std::vector<double>& time,
               Direction<T>* into) const;

    Polynomial<9> lag, versine;
    Polynomial<6> short_lag;
    Polynomial<4> short_versine;
    Polynomial<5> smooth_tangent;

    int degree = 0;  // none without an emulator
    double max_eccentricity = 0;
    std::vector<double> hidden_kernel, hidden_bias, output_kernel, output_bias;
};
