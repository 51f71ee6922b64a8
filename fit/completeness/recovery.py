"""One star's completeness at any period and K, from its injections. This loads without JAX."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression

from fit.completeness.injections import TOP, WEAKEST, recovered

_BINS_A_DECADE = 3
_SLIVER = 0.4  # of a bin: less than this at an end of the range joins its neighbour


class Recovery:
    """In each bin of period, the rising curve that best fits the `injections`, which span these `periods`.

    It has no set shape, since aliases and eccentric orbits can keep it below one. If `by_mass`, K is that of a
    circular orbit of the same m sin i. Either way it is a mean over the eccentricities that were injected.
    """

    def __init__(self, injections: np.ndarray, periods: tuple[float, float], by_mass: bool = False) -> None:
        low, high = _BINS_A_DECADE * np.log10(periods)
        inner = np.arange(math.ceil(low + _SLIVER), math.floor(high - _SLIVER) + 1)
        self.edges = np.concatenate([periods[:1], 10 ** (inner / _BINS_A_DECADE), periods[1:]])
        injections = injections[np.argsort(injections["period"])]
        self._scale = np.log(injections["period"]), np.log(injections["k_scale"])
        strength = np.log(injections["k"] / injections["k_scale"]) + by_mass * 0.5 * np.log1p(-(injections["e"] ** 2))
        starts = np.searchsorted(injections["period"], self.edges[1:-1])
        self._curves = list(map(_rising, np.split(strength, starts), np.split(recovered(injections), starts)))
        self.counts = np.diff([0, *starts, len(injections)])

    @property
    def centres(self) -> np.ndarray:
        """The periods in the middle of each bin."""
        return np.sqrt(self.edges[1:] * self.edges[:-1])

    def __call__(self, period: ArrayLike, k: ArrayLike) -> np.ndarray:
        """The share that is recovered of planets with this `period` and `k`. None is, outside the periods injected."""
        period, k = np.broadcast_arrays(period, k)
        bins, strength = np.searchsorted(self.edges, period) - 1, np.log(k) - self._log_scale(period)
        shares = np.zeros(period.shape)
        for number, curve in enumerate(self._curves):
            shares[bins == number] = np.interp(strength[bins == number], *curve, left=0)
        return shares

    def k_at(self, share: float) -> np.ndarray:
        """At each of the `centres`, the K of which this `share` is recovered, or NaN if that is never reached."""
        found = np.full(len(self._curves), np.nan)
        for number, (strength, shares) in enumerate(self._curves):
            if shares[-1] >= share:
                # Few verdicts often give a stretch at exactly one half, and then its middle is meant.
                ends = np.searchsorted(shares, [share - 1e-9, share + 1e-9]).clip(max=len(shares) - 1)
                found[number] = np.mean(strength[[*ends, *(ends - 1)]])
        return np.exp(found + self._log_scale(self.centres))

    def _log_scale(self, period: np.ndarray) -> np.ndarray:
        return np.interp(np.log(period), *self._scale)


def _rising(strength: np.ndarray, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(strength)
    strength, shares = strength[order], found[order].astype(float)
    # The last value holds for all greater K, and would otherwise rest on the last injection alone.
    if (top := strength > math.log(TOP)).any():
        shares[top] = shares[top].mean()
    start = min(math.log(WEAKEST), strength.min(initial=0) - 1e-9)
    return np.append(start, strength), np.append(0, isotonic_regression(shares).x if len(shares) else [])
