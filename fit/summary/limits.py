"""What a star's data rule out: an upper limit on K against period."""

import numpy as np

from fit.model.family import ModelFamily
from fit.model.velocities import PointFit
from fit.search.scan import Scanner
from fit.stats.quantiles import percentile
from fit.summary.rows import LimitRow

_BINS_A_DECADE = 3
_PERIODS_A_BIN = 200
_CONFIDENCE = 0.95


def k_limits(family: ModelFamily, base: PointFit, trend: bool) -> list[LimitRow]:
    """For a further planet on a circular orbit, at the worst phase and for 95% of the periods in each bin.

    The limit is the far end of the 95% confidence ellipse of a sine's two amplitudes, in the residuals of
    `base`. That is a fit from `family`, with or without a `trend`.
    """
    if family.priors.blind.period.fixed:
        return []
    shortest, longest = family.priors.blind.period.quantile(np.array([1e-6, 1 - 1e-6]))
    bins = max(round(_BINS_A_DECADE * np.log10(longest / shortest)), 1)
    frequency = 1 / np.geomspace(shortest, longest, bins * _PERIODS_A_BIN)
    scan = Scanner(family, base, trend, base.weights, precise=True)
    if scan.dof < 3:
        return []
    trials = scan(frequency, 0 * frequency, 0 * frequency, ridge=1e-10 * scan.weight)
    spare = scan.dof - 2
    # Twice the quantile of F(2, spare); the noise is never taken to be less than the model's.
    radius = spare * ((1 - _CONFIDENCE) ** (-2 / spare) - 1) * np.maximum(trials.noise * scan.dof / spare, 1)
    strongest = (trials.cc + trials.ss) / 2 + np.hypot((trials.cc - trials.ss) / 2, trials.cs)
    limit = np.hypot(trials.k_cos, trials.k_sin) + np.sqrt(radius * strongest / np.maximum(trials.determinant, 1e-300))
    edges, limits = (
        np.geomspace(shortest, longest, bins + 1),
        percentile(limit.reshape(bins, -1), 100 * _CONFIDENCE, axis=1),
    )
    return [
        LimitRow(period_lo=float(low), period_hi=float(high), k_limit=float(value))
        for low, high, value in zip(edges, edges[1:], limits, strict=False)
    ]
