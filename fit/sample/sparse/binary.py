"""The sparse route for a double-lined binary.

A state also names a pattern of exchanged spectra, drawn by how well it fits Wilson's line. Given that and an orbit's
shape, both amplitudes and both zero points come from their conditional.

Two stars fix the noise before any orbit is known, and tempering must not lose that: it would seek large jitters and
outliers, and then never find the narrow peaks. So jitters are drawn as the line allows, and outliers come in last.
"""

from collections.abc import Iterator
from typing import NamedTuple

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
from fit.sample.sparse.climbing import Climber
from fit.sample.sparse.proposal import EDGE, Proposal, Round
from fit.sample.sparse.rows import unstack
from fit.sample.sparse.screen import Reduction, as_given
from fit.sample.sparse.smc import Population
from fit.sample.sparse.teeth import STARTS, Readings, Teeth
from fit.search.binary import OneCurve, with_orbits
from fit.search.candidates import draw_eccentricities
from fit.search.scan import Scanner
from fit.search.shapes import highest
from fit.search.wilson import Halves, draw_shares, exchange_patterns
from fit.spec.priors import Prior
from fit.stats.importance import Evidence
from fit.stats.mixture import log_sum_exp
from fit.stats.psis import resample

_PATTERNS = 4096  # all of them, up to twelve spectra
_BY_PRIOR = 0.03  # the share of draws that ignore the line, which an outlier would bend
_FAMILIES = 32_768  # that are screened for starts
_OPTIMISED = 6  # teeth


class _JitterDraws(NamedTuple):
    """The cumulative probabilities of some jitters, as they are `drawn` and under their `prior`."""

    drawn: np.ndarray
    prior: np.ndarray

    def log_ratio(self, unit: np.ndarray) -> np.ndarray:
        cell = np.searchsorted(self.drawn[1:-1], np.clip(unit, EDGE, 1 - EDGE))
        return np.log(np.diff(self.prior)[cell] / np.diff(self.drawn)[cell])


class BinaryProposal(Proposal):
    """The cube ends with the pattern and the share exchanged; the normal rows with star 2's offset and amplitude."""

    rounds = (Round(2048, 4), Round(8192, 4, worth_trying=130), Round(16384, 5))
    solved = ("q", "secondary_offset", "exchange_share")

    def __init__(
        self, family: ModelFamily, key: ModelKey, base: PointFit, guide: PointFit, rng: np.random.Generator
    ) -> None:
        assert family.priors.secondary is not None
        own, error = family.priors.secondary, float(family.observations.error.min())
        self._secondary = own._replace(q=_loosened(own.q, 1e-6 * own.q.low), offset=_loosened(own.offset, 1e-3 * error))
        self._patterns = exchange_patterns(family, _PATTERNS)
        prior, line = self._patterns.log_prior, self._patterns.log_prior + self._patterns.log_likelihood
        drawn = (1 - _BY_PRIOR) * np.exp(line - log_sum_exp(line)) + _BY_PRIOR * np.exp(prior - log_sum_exp(prior))
        self._pattern_edges, self._log_pattern_ratio = np.cumsum(drawn)[:-1], prior - np.log(drawn)
        super().__init__(family, key, base, guide)
        self.cube, self.normal = self.cube + 2, self.normal + 2
        self._exchanged = pad(self._patterns.exchanged.T, len(self.term.epochs.time))
        self._jitters = dict(self._jitter_draws())
        self._teeth = self._climb(rng) if Halves.of(family).make_a_line else None
        if self._teeth is not None:
            peaks, log_mass, _ = self._teeth
            # Tempering should set out with each tooth's final share, and finds the wide ones more easily.
            by_mass, by_density = (np.exp(each - each.max()) for each in (log_mass, log_mass - peaks.log_basin))
            cells = self._cells(peaks.frequency)
            self._promising = 0.5 * self._promising + self._about(cells, by_mass) + self._about(cells, by_density)

    def share_away_from(self, orbits: Orbits) -> float | None:
        return None if self._teeth is None else self._teeth.share_away_from(orbits, self.family.baseline)

    def starts(self, base: Parameters) -> Parameters | None:
        if self._teeth is None:
            return None
        best = np.argsort(-self._teeth.log_mass)[:_OPTIMISED]
        orbits = Orbits(*(values[:, best] for values in self._teeth.peaks.orbits()))
        return with_orbits(self.family, base, orbits, 1 / self._patterns.ratio[self._teeth.reading[best]])

    def others(self, states: np.ndarray) -> np.ndarray:
        warped = states[: 4 + len(self.drawn)].copy()
        for row, draws in self._jitters.items():
            warped[row] = np.interp(states[row], draws.drawn, draws.prior)
        return super().others(warped)

    def corrected(self, population: Population, rng: np.random.Generator) -> Population:
        gains = self._evaluate(population.states, geometry=False)[2][3]
        total = float(log_sum_exp(gains))
        chosen, (log_z, error) = resample(np.exp(gains - total), len(gains), rng), population.evidence
        evidence = Evidence(log_z + total - np.log(len(gains)), error)
        return Population(population.states[:, chosen], population.ancestors[chosen], evidence, population.prior_draws)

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
        solution, own = self._solution(completed), self.family.priors.secondary
        assert own is not None
        for name, prior in (("q", own.q), ("secondary_offset", own.offset)):
            solution[name] = np.clip(solution[name], prior.low, prior.high)
        return self.term.standardised(drawn.set(**solution))

    def _climb(self, rng: np.random.Generator) -> Teeth:
        family, patterns, epochs = self.family, self._patterns, len(self.term.epochs.time)
        curves = OneCurve.of(family, patterns, np.arange(len(patterns.ratio)))
        between = GaussianPriors.of(self._secondary).offset_precision ** -0.5 / (1 + patterns.ratio[0])
        variance = curves.error**2 + patterns.scatter[:, None] ** 2
        velocity, weights = pad(curves.velocity.T, epochs), pad(1 / variance.T, epochs)
        log_pattern = patterns.log_prior + patterns.log_likelihood - 0.5 * np.log(variance).sum(axis=1)
        climb = Climber(self.term.keplerians, self.term.epochs.time, family.baseline, family.priors.widest, between)

        # Every tooth needs a start, however little of the prior it has. Circular ones need few.
        self._draw_by(self._prior + self._promising + 2 * self._cell_width / self._cell_width.sum())
        cube = np.clip(rng.random((self.cube, _FAMILIES)), EDGE, 1 - EDGE)
        cube[1], cube[3] = cube[1] ** 0.3, 1 - EDGE
        index = self._pattern(cube)
        alike = weights / (weights * velocity**2).sum(axis=0) * 1000  # every pattern counts alike, and the prior little
        screened = self._screen(as_given, cube, np.vstack([velocity[:, index], alike[:, index]]), rng)
        cube = screened.select(highest(screened.scores, STARTS))[0]
        frequency, _ = self._frequencies(np.clip(cube[0], EDGE, 1 - EDGE))
        starts = np.stack([frequency, draw_eccentricities(self.planet, cube[1]), cube[2]]), self._pattern(cube)
        return Teeth.climbed(climb, self.planet, self._cells, Readings(velocity, weights, log_pattern), starts)

    def _jitter_draws(self) -> Iterator[tuple[int, _JitterDraws]]:
        """By their row of the cube."""
        patterns, names = self._patterns, [name for name, size in self._sizes for _ in range(size)]
        # Either star may have none of the scatter, and neither more than all of it.
        allowed = np.maximum.accumulate(patterns.log_by_level[::-1])[::-1] - patterns.log_by_level.max()
        shares = dict(zip(self.term.jitters, np.array([patterns.ratio[0], 1]) / (1 + patterns.ratio[0]), strict=True))
        for place, row in enumerate(self.drawn):
            if names[row] in shares:
                prior = np.unique([0, *self._priors[row].cdf(patterns.levels / shares[names[row]]), 1])
                lowest = self._priors[row].quantile(prior[:-1]) * shares[names[row]]
                drawn = np.append(0, np.cumsum(np.diff(prior) * np.exp(np.interp(lowest, patterns.levels, allowed))))
                yield 4 + place, _JitterDraws(drawn / drawn[-1], prior)

    def _log_draw_ratio(self, states: np.ndarray) -> np.ndarray:
        """Of the prior to the density of the draws, for the pattern and the jitters."""
        jitters = (draws.log_ratio(states[row]) for row, draws in self._jitters.items())
        return sum(jitters, self._log_pattern_ratio[self._pattern(states)])

    def _amplitudes(self) -> Prior:
        least = float(np.sqrt(np.mean(OneCurve.of(self.family, self._patterns).velocity ** 2)))
        return self.planet.k.within(min(least, self.planet.k.quantile(0.9)), np.inf)

    def _solution(self, completed: np.ndarray) -> dict[str, np.ndarray]:
        medians = np.asarray(self.term.data.medians)
        q, between, offset = np.split(completed[-2 - len(medians) :], [1, 2])
        return {"q": q, "secondary_offset": between, "offset": offset + medians}

    def _pattern(self, states: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._pattern_edges, np.clip(states[self.cube - 2], EDGE, 1 - EDGE))

    def _kernel(self, geometry: bool) -> Kernel:
        # Without a line, the ratio of the amplitudes is known only once there is an orbit.
        steps = 1 if Halves.of(self.family).make_a_line else 3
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
        ratios = self._log_draw_ratio(cube), patterns.ratio[index]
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
        total += self._log_draw_ratio(states)
        return super()._log_weight(states, cell, np.vstack([completed[:2], total]))


def _loosened(prior: Prior, width: float) -> Prior:
    """A fixed value is solved for like any other, under a prior too narrow to matter."""
    return Prior.of("normal", mean=prior.low, sd=width) if prior.fixed else prior
