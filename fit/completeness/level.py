"""The likelihood of a χ², with the level of the noise integrated out under the prior of the jitter."""

import math

import numpy as np

from fit.spec.priors import Prior
from fit.stats.mixture import log_sum_exp

_HIGHEST = 1e5  # of the noise, over that which is assumed


class Level:
    """All of the noise grows as that of an instrument with this typical `error` does, from its present `jitter`.

    `prior` is the jitter's.
    """

    def __init__(self, prior: Prior, error: float, jitter: float) -> None:
        self._prior, self._error, self._scatter = prior, error, math.hypot(error, jitter)
        self.lowest = math.hypot(error, prior.low) / self._scatter
        self._tables: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def __call__(self, chi2: np.ndarray | float, dof: int) -> np.ndarray:
        """The ln of the mean of s^−`dof` exp(−`chi2` / 2s²) over the level s."""
        if self._prior.fixed:
            return -0.5 * np.asarray(chi2)
        if dof not in self._tables:
            self._tables[dof] = self._table(dof)
        return np.interp(np.log(np.maximum(chi2, 1e-300)), *self._tables[dof])

    def variance(self, chi2: np.ndarray, dof: int) -> np.ndarray:
        """About the likeliest s², for this `chi2` and `dof`."""
        return np.ones_like(chi2) if self._prior.fixed else np.maximum(chi2 / max(dof, 1), self.lowest**2)

    def _table(self, dof: int) -> tuple[np.ndarray, np.ndarray]:
        edges = np.arange(math.log(self.lowest), math.log(_HIGHEST), 0.3 / math.sqrt(dof + 4))
        jitters = np.sqrt(np.maximum((self._scatter * np.exp(edges)) ** 2 - self._error**2, 0))
        below = np.unique(self._prior.cdf(jitters))
        shares, middles = np.diff(below), self._prior.quantile((below[1:] + below[:-1]) / 2)
        levels = np.log(np.hypot(self._error, middles) / self._scatter)
        log_chi2 = np.linspace(2 * edges[0] - 5, 2 * edges[-1] + math.log(dof + 1), 1024)
        terms = np.log(shares) - dof * levels - 0.5 * np.exp(log_chi2[:, None] - 2 * levels)
        return log_chi2, log_sum_exp(terms)
