// The log likelihood of residuals under the noise models of fit/model/noise, and its slopes.
#pragma once

#include "kalman.hpp"

// Where the slopes go. Those by the residuals take their place.
struct NoiseSlopes {
    Doubles *jitter, *block;
};

class Noise {
  public:
    explicit Noise(const Fields& fields);

    Cadence cadence;

    // `jitter` has a row for each instrument, and `block` those of correlated noise.
    template <class T>
    Doubles log_likelihood(Lanes<T>* residual, const Doubles* jitter, const Doubles* block,
                           const NoiseSlopes* slopes) const;

    // z and D of the filter, each (epoch, lane), for any `residual` and white `variance`.
    Tables innovations(const Table& block, const Table& jitter, const Table& variance, const Table& residual) const;

  private:
    template <class T> struct Point;
    template <class T> Point<T> point(long epoch, const Lanes<T>& residual, const Lanes<T>& variance) const;
    template <class T> Doubles white(Lanes<T>* residual, const Doubles* jitter, const NoiseSlopes* slopes) const;
    template <class T, int N> struct Step;
    template <class T, int N>
    Point<T> advance(long epoch, const Step<T, N>& before, Step<T, N>& now, const Lanes<T>& residual,
                     const Lanes<T>& own) const;
    template <class T, int N>
    Doubles filtered(Lanes<T>* residual, const Doubles* jitter, const Doubles* block, const NoiseSlopes* slopes) const;
    template <class T, int N>
    void reverse(const Step<T, N>* steps, const States<T, N>& states, Lanes<T>* by_residual, const Doubles* jitter,
                 const Doubles* block, const NoiseSlopes& slopes) const;

    std::vector<double> variance, outlier_share;  // no shares if Gaussian
    double outlier_width = 0;
};
