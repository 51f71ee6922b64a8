// A star's velocities once its planets are taken out: linear signals, standardised offsets and noise.
// The formulae are those of velocities.py and offsets.py in fit/model.
#pragma once

#include "noise.hpp"

// Parameters come as rows of `values`, in the places that the fields give. Their slopes go to the same rows.
class Velocities {
  public:
    struct Instrument {
        double stated, share;                               // as in `MeanErrors`
        double free, mean, precision, low, high, constant;  // as in `OffsetPriors`
    };

    Velocities(const Fields& fields, long rows);

    Noise noise;
    long epochs;
    std::vector<double> averaging;  // (epoch): its weight in its own instrument's mean
    std::vector<Instrument> instruments;
    int jitter_row;

    // What the linear signals leave of each velocity.
    template <class T> void subtract_background(const Doubles* values, Lanes<T>* rest) const;

    // Given the `rest` that all signals leave, which is overwritten: with `slopes`, by those by the signal.
    template <class T> Doubles log_density(const Doubles* values, Lanes<T>* rest, Doubles* slopes) const;

  private:
    std::vector<double> velocity, regressors;
    std::vector<int> linear_rows;
    int offset_row, noise_row = 0;
};
