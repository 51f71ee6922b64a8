"""Which spectra of a double-lined binary are exchanged, as far as that can be told with no orbit.

One star's velocity against the other's is a line, whose slope is the mass ratio (Wilson 1941). With S half the sum of
the two and Z half their difference, it is S = γ − κZ, where κ = (1 − q)/(1 + q). An exchange changes only Z's sign.
"""

from typing import NamedTuple

import numpy as np

from fit.model.family import ModelFamily
from fit.spec.priors import Prior
from fit.stats.mixture import log_sum_exp

_NODES = 512  # of the prior on the share that is exchanged
_LEVELS = 14  # of the scatter about the line
_HOPELESS = 22.0  # in log probability
_STEEPEST = 0.96


class Patterns(NamedTuple):
    """Each is one answer for every spectrum. The likeliest comes first, and the fields have an axis of them."""

    exchanged: np.ndarray  # (pattern, epoch)
    log_prior: np.ndarray
    log_likelihood: np.ndarray  # up to a constant
    ratio: np.ndarray  # K₂/K₁
    gamma: np.ndarray  # (pattern, instrument), from each one's median velocity
    gamma_variance: np.ndarray  # likewise
    scatter: np.ndarray  # of S about the line, beyond its errors
    levels: np.ndarray  # (level,): the scatters that were tried
    log_by_level: np.ndarray  # (level,): the likelihood of each, over all patterns


class Halves(NamedTuple):
    """Of each spectrum, as filed. One that lacks a star has zeros."""

    total: np.ndarray  # S
    difference: np.ndarray  # Z
    variance: np.ndarray  # of either
    paired: np.ndarray
    instrument: np.ndarray

    @classmethod
    def of(cls, family: ModelFamily) -> "Halves":
        """For the binary of `family`."""
        pairs, data = family.observations.pairs, family.velocities.data
        paired = pairs.min(axis=0) >= 0
        (first, second), variance = np.asarray(data.velocity)[pairs, 0] * paired, np.asarray(data.variance)[pairs, 0]
        instrument = family.observations.instrument_index[pairs.max(axis=0)]
        return cls((first + second) / 2, (first - second) / 2, variance.sum(axis=0) / 4, paired, instrument)

    @property
    def make_a_line(self) -> bool:
        return bool(self.paired.sum() >= 3)


def exchange_patterns(family: ModelFamily, most: int) -> Patterns:
    """The `most` probable ones for the binary of `family`. Spectra are added in turn, the widest apart first."""
    assert family.priors.secondary is not None
    line = _Line(family, halves := Halves.of(family))
    shares, order = _share_nodes(family.priors.secondary.exchange_share), np.argsort(-np.abs(halves.difference))
    exchanged, sums = np.zeros((1, len(order)), dtype=bool), np.zeros((1, _LEVELS, 1 + line.instruments))
    for seen, epoch in enumerate(order, 1):
        change, flipped = line.add(epoch), exchanged.copy()
        flipped[:, epoch] = True
        exchanged, sums = np.vstack([exchanged, flipped]), np.vstack([sums + change, sums - change])
        counts, index = np.unique(exchanged.sum(axis=1), return_inverse=True)
        log_prior = (log_sum_exp(_log_pattern_given(shares, counts, seen)) - np.log(_NODES))[index]
        by_level, kappa = line.fit(sums)
        score = log_prior + log_sum_exp(by_level + line.log_prior)
        kept = np.argsort(-score, kind="stable")[: min(most, np.sum(score > score.max() - _HOPELESS))]
        exchanged, sums = exchanged[kept], sums[kept]
    level, each = (by_level[kept] + line.log_prior).argmax(axis=1), np.arange(len(kept))
    kappa = np.clip(kappa[kept, level], -_STEEPEST, _STEEPEST)
    weight, moments = line.weight[level], sums[each, level, 1:]
    gamma = (line.pull[level] + kappa[:, None] * moments) / weight
    described = (1 + kappa) / (1 - kappa), gamma, 1 / weight, line.levels[level]
    overall = log_sum_exp(by_level + log_prior[:, None], axis=0)
    return Patterns(exchanged, log_prior[kept], (score - log_prior)[kept], *described, line.levels, overall)


def draw_shares(prior: Prior, counts: np.ndarray, epochs: int, uniform: np.ndarray) -> np.ndarray:
    """The share exchanged, given its `prior` and `counts` among so many `epochs`, at the quantiles `uniform`."""
    shares, nodes = np.zeros(len(counts)), _share_nodes(prior)
    for count in np.unique(counts):
        logs = _log_pattern_given(nodes, np.array([count]), epochs)[0]
        cumulative = np.append(0, np.cumsum(np.exp(logs - log_sum_exp(logs))))
        own = counts == count
        shares[own] = prior.quantile(np.interp(uniform[own], cumulative, np.linspace(0, 1, _NODES + 1)))
    return shares


def _share_nodes(prior: Prior) -> np.ndarray:
    return prior.quantile((np.arange(_NODES) + 0.5) / _NODES)


def _log_pattern_given(shares: np.ndarray, counts: np.ndarray, epochs: int) -> np.ndarray:
    """(count, share): the probability of one pattern with each of the `counts` exchanged."""
    return counts[:, None] * np.log(np.maximum(shares, 1e-300)) + (epochs - counts[:, None]) * np.log1p(-shares)


class _Line:
    """The regression's sums at each level of scatter, as far as they are the same for every pattern."""

    def __init__(self, family: ModelFamily, halves: Halves) -> None:
        assert family.priors.secondary is not None
        self._halves, self.instruments, spread = halves, len(family.priors.offsets), family.priors.spread
        error = float(np.sqrt(np.median(halves.variance)))
        self.levels = np.geomspace(error / 3, max(spread / 4, 3 * error), _LEVELS)
        self.log_prior = np.log(self.levels / (self.levels + error) ** 2)  # as the jitters' are
        self._log_base = np.zeros(_LEVELS)
        low, middle, high = -np.tanh(np.log(family.priors.secondary.q.quantile(np.array([0.84, 0.5, 0.16]))) / 2)
        self._kappa, self._firmness = middle, (0.5 * (high - low) + 1e-6) ** -2
        self.weight = np.full((_LEVELS, self.instruments), (spread / 4) ** -2)
        self.pull, self._totals, self._differences = np.zeros_like(self.weight), np.zeros(_LEVELS), np.zeros(_LEVELS)

    def add(self, epoch: int) -> np.ndarray:
        """Takes in this `epoch`, and gives what it adds as filed to the sums of wZS, and of wZ by instrument."""
        total, difference, variance, paired, instrument = (values[epoch] for values in self._halves)
        change, weight = np.zeros((_LEVELS, 1 + self.instruments)), 1 / (variance + self.levels**2)
        if paired:
            self.weight[:, instrument] += weight
            self.pull[:, instrument] += weight * total
            self._totals += weight * total**2
            self._differences += weight * difference**2
            self._log_base += 0.5 * np.log(weight)
            change[:, 0], change[:, 1 + instrument] = weight * difference * total, weight * difference
        return change

    def fit(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log evidence and κ, each (pattern, level), for the patterns' `sums`."""
        moments, means = sums[:, :, 1:], self.pull / self.weight
        precision = np.maximum(self._differences - (moments**2 / self.weight).sum(axis=2), 0) + self._firmness
        pull = (moments * means).sum(axis=2) - sums[:, :, 0] + self._firmness * self._kappa
        chi2 = self._totals - (self.pull * means).sum(axis=1) - pull**2 / precision
        return self._log_base - 0.5 * (chi2 + np.log(precision) + np.log(self.weight).sum(axis=1)), pull / precision
