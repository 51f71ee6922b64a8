// Leapfrog paths, and HMC's iterations: see transitions.py and hops.py in fit/sample.
#pragma once

#include "mixture.hpp"
#include "posterior.hpp"

// As `Target.leapfrog`.
Tables leapfrog(const Posterior& posterior, const Table& points, const Table& momenta, const Table& gradients,
                const Table& strides, int steps);

// Of sixteen chains, under the metrics `roots` of `modes`. `hops` may be null. `given` has the fields of `State`,
// `Plan` and `Moves`, and `log_step`. The result has those of `Outcome`, with the state's three first.
Tables iterate(const Posterior& posterior, const Mixture& modes, const Table& roots, const Mixture& jumps,
               const Mixture* hops, const Fields& given);
