"""The sparse route for a double-lined binary.

A state also names a pattern of exchanged spectra, drawn by how well it fits Wilson's line. Given that and an orbit's
shape, both amplitudes and both zero points come from their conditional.
"""

import numpy as np

from fit.model.double_lined import DoubleLined
from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.parameters import Orbits, Parameters
from fit.model.velocities import PointFit
from fit.runtime.kernels import Kernel
from fit.runtime.padding import pad
from fit.sample.sparse import binary_conditional
from fit.sample.sparse.binary_conditional import GaussianPriors
from fit.sample.sparse.proposal import EDGE, Proposal
from fit.sample.sparse.rows import unstack
from fit.sample.sparse.screen import Reduction
from fit.search.binary import OneCurve
from fit.search.scan import Scanner
from fit.search.wilson import Halves, draw_shares, exchange_patterns
from fit.stats.mixture import log_sum_exp

_PATTERNS = 4096  # all of them, up to twelve spectra
_BY_PRIOR = 0.03  # the share of draws that ignore the line, which an outlier would bend
_FEWEST_PAIRS = 3


class BinaryProposal(Proposal):
    """The cube ends with the pattern and the share exchanged; the normal rows with star 2's offset and amplitude."""

    solved = ("q", "secondary_offset", "exchange_share")

    def __init__(self, family: ModelFamily, key: ModelKey, base: PointFit, guide: PointFit) -> None:
        assert family.priors.secondary is not None
        self._secondary, self._patterns = family.priors.secondary, exchange_patterns(family, _PATTERNS)
        prior, line = self._patterns.log_prior, self._patterns.log_prior + self._patterns.log_likelihood
        drawn = (1 - _BY_PRIOR) * np.exp(line - log_sum_exp(line)) + _BY_PRIOR * np.exp(prior - log_sum_exp(prior))
        self._pattern_edges, self._log_pattern_ratio = np.cumsum(drawn)[:-1], prior - np.log(drawn)
        super().__init__(family, key, base, guide)
        self.cube, self.normal = self.cube + 2, self.normal + 2
        self._exchanged = pad(self._patterns.exchanged.T, len(self.term.epochs.time))

    def noise(self, states: np.ndarray) -> np.ndarray:
        others, observations = unstack(self.others(states), self._sizes), self.family.observations
        counts, precision = np.bincount(observations.instrument_index), np.zeros(states.shape[1])
        typical = np.bincount(observations.instrument_index, observations.error**2) / counts
        for name, gain in zip(self.term.jitters, (1.0, self._patterns.ratio[0]), strict=True):
            precision += gain**2 * counts @ (1 / (typical[:, None] + others[name][: self.instruments] ** 2))
        return precision**-0.5

    def parameters(self, states: np.ndarray) -> Parameters:
        assert isinstance(self.term, DoubleLined)
        rows, _, completed = self._evaluate(states, geometry=False)
        counts, epochs = self._patterns.exchanged.sum(axis=1)[self._pattern(states)], self.family.observations.epochs
        shares = draw_shares(self._secondary.exchange_share, counts, epochs, states[self.cube - 1])
        orbits = Orbits(*np.vstack([rows[:3], completed[:2]])[:, None])
        drawn = unstack(self.others(states), self._sizes).set(orbits=orbits, exchange_share=shares[None])
        return self.term.standardised(drawn.set(**self._solution(completed)))

    def _solution(self, completed: np.ndarray) -> dict[str, np.ndarray]:
        medians = np.asarray(self.term.data.medians)
        q, between, offset = np.split(completed[-2 - len(medians) :], [1, 2])
        return {"q": q, "secondary_offset": between, "offset": offset + medians}

    def _pattern(self, states: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._pattern_edges, np.clip(states[self.cube - 2], EDGE, 1 - EDGE))

    def _kernel(self, geometry: bool) -> Kernel:
        # Without a line, the ratio of the amplitudes is known only once there is an orbit.
        steps = 1 if Halves.of(self.family).paired.sum() >= _FEWEST_PAIRS else 3
        constants = self.term, GaussianPriors.of(self._secondary)
        return Kernel(binary_conditional.complete, constants, geometry, steps, self._all_sizes)

    def _scanner(self, base: PointFit, trend: bool) -> Scanner:
        return OneCurve.of(self.family, self._patterns).scanner(self.family)

    def _series(self) -> Reduction:
        return binary_conditional.relative_velocity

    def _screened(self, cube: np.ndarray) -> np.ndarray:
        patterns, index, size = self._patterns, self._pattern(cube), len(self.term.data.medians)
        between = np.full(len(index), GaussianPriors.of(self._secondary).offset_precision)
        gamma = (pad(values.T, size)[:, index] for values in (patterns.gamma, patterns.gamma_variance))
        ratios = self._log_pattern_ratio[index], patterns.ratio[index]
        return np.vstack([self.others(cube), *gamma, between, *ratios, self._exchanged[:, index]])

    def _further(self, states: np.ndarray) -> np.ndarray:
        index = self._pattern(states)
        return np.vstack([states[-2:], self._patterns.ratio[index], self._exchanged[:, index]])

    def _log_weight(self, states: np.ndarray, cell: np.ndarray, completed: np.ndarray) -> np.ndarray:
        solution, own = self._solution(completed), self._secondary
        (q,), (between,) = solution["q"], solution["secondary_offset"]
        offsets = zip(self.family.priors.offsets, solution["offset"], strict=False)
        with np.errstate(all="ignore"):
            total = completed[2] + own.q.log_density(q) + np.log(q) + own.offset.log_density(between)
        total += sum(prior.log_density(values) for prior, values in offsets if not prior.fixed)
        total += self._log_pattern_ratio[self._pattern(states)]
        return super()._log_weight(states, cell, np.vstack([completed[:2], total]))
