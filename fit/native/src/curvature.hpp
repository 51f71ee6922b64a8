// The optimiser's linear algebra, with a matrix in each lane: see fit/stats/optimise.py.
#pragma once

#include "table.hpp"

// For the symmetric `scaled` (point, d, d): the Cholesky factor of |scaled| + diag(`ridge`), and its inverse.
Tables positive_factors(const Table& scaled, const Table& ridge);
