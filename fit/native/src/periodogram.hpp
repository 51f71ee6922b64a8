// The floating-mean periodogram of fit/stats/periodogram.py, in single precision.
#pragma once

#include "table.hpp"

// The weighted variance that a sine and a constant explain, at `count` frequencies from `start`, `step` apart.
Table explained_by_sines(const Table& time, const Table& pulls, const Table& shares, double start, double step,
                         long count, double ridge);
