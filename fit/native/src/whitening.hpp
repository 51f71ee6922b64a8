// W, such that WᵀW is the inverse of the noise's covariance: see fit/model/noise/whitening.py.
#pragma once

#include "kalman.hpp"

// The fields of a `FilterWhitener`, for the rows `block` and `jitter` of parameters and the white `variance`.
Tables filter_of(const Cadence& cadence, const Table& block, const Table& jitter, const Table& variance);

// W or Wᵀ times `columns` (epoch, column), for the fields of one lane.
Table whiten(const Tables& filter, const Table& columns);
Table whiten_transposed(const Tables& filter, const Table& columns);

// The products (lane, column, column) of the whitened `columns`, and ln det W (lane).
Tables filtered_gram(const Cadence& cadence, const Table& block, const Table& jitter, const Table& variance,
                     const Table& columns, bool single);
Tables weighted_gram(const Table& variance, const Table& columns);

// The fields of one lane's `Whitener`, which has no states if the noise is white.
struct OneFilter {
    long epochs, states = 0;
    Table scale, decay, loading, gain;

    explicit OneFilter(const Tables& fields) : scale(fields.at(0)) {
        epochs = scale.shaped({ANY, 1}).length();
        if (fields.size() == 1) return;
        states = fields[1].shaped({epochs, ANY, 1}).length(1);
        require(states <= ROTATION, "the filter has too many states");
        decay = fields[1], loading = fields.at(2).shaped({epochs, states, 1}),
        gain = fields.at(3).shaped({epochs, states, 1});
    }

    // Replaces each of `values` (epoch) by its innovation.
    template <class T> void innovate(Lanes<T>* values) const {
        if (states == NIGHTLY) innovate<NIGHTLY>(values);
        else if (states == SHORT_LIVED) innovate<SHORT_LIVED>(values);
        else if (states == ROTATION) innovate<ROTATION>(values);
        else require(states == WHITE, "unknown noise");
    }

  private:
    template <int N, class T> void innovate(Lanes<T>* values) const {
        Lanes<T> mean[N] = {};
        for (long n = 0; n < epochs; ++n) {
            Lanes<T> predicted[2] = {};  // two sums are ready sooner than one
            EACH_STATE(i) mean[i] *= decay[n * N + i], predicted[i % 2] += loading[n * N + i] * mean[i];
            values[n] -= predicted[0] + predicted[1];
            EACH_STATE(i) mean[i] += gain[n * N + i] * values[n];
        }
    }
};
