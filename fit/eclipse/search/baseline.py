"""The light between eclipses, as noise: a cubic smoothing spline that may jump at gaps and starts anew in each sector.

Changes of slope between neighbouring points have a covariance with five diagonals (Reinsch 1967), so the spline is
marginalised in linear time.
"""

import numpy as np
from scipy.linalg import lapack

from fit.eclipse.search.curve import FINEST_BIN, GAP, JUMP, LEAST_NOISE, Curve
from fit.stats.scatter import robust_sd

ROBUST_ROUNDS = 6


class Baseline:
    """For a `curve` of white `variance`: each day the slope gains a variance of `wander`, and the level `walk`."""

    def __init__(self, curve: Curve, variance: np.ndarray, wander: float, walk: float = 0.0) -> None:
        fresh = np.diff(curve.sector) != 0
        step = np.where(fresh, 1.0, np.maximum(np.diff(curve.time), FINEST_BIN / 10))
        self.variance, self.rate = variance, 1 / step
        jump = np.where(fresh, 1.0, JUMP**2 * (curve.dense[1:] & (step > GAP)) + walk * step) * self.rate**2
        before, after = self.rate[:-1], self.rate[1:]
        both = before + after
        bands = np.zeros((3, len(both)), order="F")
        bands[0] = before**2 * variance[:-2] + both**2 * variance[1:-1] + after**2 * variance[2:]
        bands[0] += wander * (step[:-1] + step[1:]) / 3 + jump[:-1] + jump[1:] + (fresh[:-1] | fresh[1:])
        bands[0] *= 1 + 1e-13  # a very stiff spline is singular to rounding
        bands[1, :-1] = -after[:-1] * (both[:-1] * variance[1:-2] + both[1:] * variance[2:-1])
        bands[1, :-1] += wander * step[1:-1] / 6 - jump[1:-1]
        bands[2, :-2] = after[:-2] * before[2:] * variance[2:-2]
        self.factor = lapack.dpbtrf(bands, lower=1, overwrite_ab=1)[0]

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.sum(np.log(self.factor[0])))

    def whiten(self, values: np.ndarray) -> np.ndarray:
        """`values`, or each row of them, as independent numbers of unit variance."""
        bends = np.diff(np.diff(values) * self.rate)
        return lapack.dtbtrs(self.factor, bends.T, uplo="L", overwrite_b=1)[0].T if bends.size else bends

    def residual(self, values: np.ndarray) -> np.ndarray:
        """`values` less the spline through them."""
        bends = lapack.dtbtrs(self.factor, self.whiten(values), uplo="L", trans="T")[0]
        return self.variance * np.diff(np.diff(bends, prepend=0, append=0) * self.rate, prepend=0, append=0)


def wander_for(curve: Curve, window: float) -> float:
    """The wander at which the spline through a `curve` follows half of a wave that is `window` days long."""
    step = np.mean(np.minimum(np.abs(np.diff(curve.time)), max(window / 4, GAP)))
    return float(np.median(curve.variance) * step * (2 * np.pi / window) ** 4)


def flatten(curve: Curve, window: float) -> np.ndarray:
    """A `curve`'s flux less what is slower than `window` days. Dips and flares hardly pull the spline."""
    wander, variance = wander_for(curve, window), curve.variance
    for _ in range(ROBUST_ROUNDS):
        residual = Baseline(curve, variance, wander).residual(curve.flux)
        size = residual / np.sqrt(curve.variance)
        variance = curve.variance * (1 + (size / (3 * max(robust_sd(size), LEAST_NOISE))) ** 2) ** 2
    return residual
