"""The route for one companion when the posterior is a comb or a haze: sample the prior densely, then refine.

Period, eccentricity, phase, noise and the other signals' parameters come from their priors. K cos ω, K sin ω and the
offsets come from their Gaussian conditional, which in effect marginalises them; the weights then restore the real
priors and likelihood, so the conditional only has to be near.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.likelihood import Likelihood
from fit.model.offsets import STANDARDISED
from fit.model.parameters import Orbits, Parameters
from fit.model.scalars import Scalars
from fit.model.velocities import PointFit
from fit.runtime.kernels import Kernel
from fit.runtime.padding import pad, tiled
from fit.sample.sparse import screen
from fit.sample.sparse.conditional import complete
from fit.sample.sparse.rows import unstack
from fit.sample.sparse.smc import Screened, Weight, temper
from fit.search.candidates import draw_eccentricities, interpolate, sine_periodogram
from fit.search.scan import Scanner
from fit.stats.importance import Evidence
from fit.stats.mixture import log_sum_exp

_LANES, _TILES = 128, 16
_ROUNDS = ((2048, 4), (4096, 8), (16384, 10))  # particles, and sweeps at each temperature
_SCALES = 48
_EDGE = 1e-12
_TABLE = 32_769  # frequencies, between which the screen interpolates


class Attempt(NamedTuple):
    likelihood: Likelihood  # about whose means the offsets are standardised
    parameters: Parameters
    evidence: Evidence
    ess: float
    prior_draws: int


def applies(family: ModelFamily) -> bool:
    """Whether the conditional can be near for the first planet of `family`. It takes the nights to be independent."""
    planet, independent = family.priors.planets(1)[0], family.nuisance.noise in ("white", "nightly")
    return planet.isotropic and independent and not (planet.period.fixed or family.likelihood.others)


def attempts(
    family: ModelFamily, key: ModelKey, base: PointFit, guide: PointFit, hints: np.ndarray, rng: np.random.Generator
) -> Iterator[Attempt]:
    """Ever larger attempts at the model `key` of `family`, each guided by the last, with draws from `rng`.

    `base` is the fit with no planet, `guide` the best one known, and `hints` are promising frequencies.
    """
    proposal, found = _Proposal(family, key, base, guide), hints[:0]
    screened = family.sparse and not family.velocities.noise.correlated
    for particles, sweeps in _ROUNDS:
        proposal.favour(hints, found)
        population = temper(proposal, particles, sweeps, rng, proposal.screen if screened else None)
        parameters = proposal.parameters(population.states)
        orbits = parameters.orbits
        watched = np.vstack([orbits.frequency, orbits.e, orbits.k, proposal.others(population.states)[proposal.drawn]])
        ess = min(map(population.effective_size, watched))
        shuffled = parameters.take(rng.permutation(particles))
        yield Attempt(proposal.likelihood, shuffled, population.evidence, ess, population.prior_draws)
        found = watched[0]


class _Proposal:
    """Maps states to parameters. The cube: frequency, e, anomaly, the conditional's scale, and the other free rows."""

    def __init__(self, family: ModelFamily, key: ModelKey, base: PointFit, guide: PointFit) -> None:
        self.family, self.planet = family, family.priors.planets(1)[0]
        self.likelihood = family.likelihood.near(guide)
        self.term = self.likelihood.velocities.unpadded() if family.sparse else self.likelihood.velocities
        self.instruments, self._errors = len(family.priors.jitters), self.term.data.mean_errors
        blocks = [block for block in family.layout(key) if isinstance(block, Scalars)]
        self._priors = [prior for block in blocks for prior in block.padded]
        self._sizes = tuple((block.name, len(block.padded)) for block in blocks)
        self._all_sizes = (*self._sizes, (STANDARDISED, len(self.term.data.medians)))
        self.drawn = [row for row, prior in enumerate(self._priors) if not prior.fixed]
        self.cube, self.normal = 4 + len(self.drawn), 2 + self.instruments
        self._kernels = {geometry: Kernel(complete, self.term, geometry, self._all_sizes) for geometry in (False, True)}

        grid, gain = sine_periodogram(Scanner(family, base, key.trend, base.weights), self.planet)
        # Cells of the prior's cumulative probability, counted from the longest period.
        self._edges = np.concatenate([[0.0], 1 - self.planet.period.cdf(1 / grid[1:-1]), [1.0]])
        self._cell_width = np.diff(grid)
        self._prior = np.maximum(np.diff(self._edges), 1e-300)
        gain = np.maximum(gain[1:], gain[:-1])
        self._periodogram = _normalised(self._prior * _widened(np.exp(0.7 * (gain - gain.max()))))

        # The conditional's prior is a mixture of Gaussians in (K cos ω, K sin ω) that mimics the real one.
        self._scales = self.planet.k.quantile((np.arange(_SCALES) + 0.5) / _SCALES) / 1.2
        self._log_k_range = math.log(self._scales[0]) - 8, math.log(self._scales[-1]) + 3
        squares = np.exp(2 * np.linspace(*self._log_k_range, 2048))[:, None]
        gaussians = -0.5 * squares / self._scales**2 - np.log(self._scales**2 * _SCALES)
        self._log_mimic = log_sum_exp(gaussians)

    def favour(self, *groups: np.ndarray) -> None:
        """Draw more often near each group of frequencies, and near the periodogram's peaks."""
        mass = self._prior + self._periodogram
        for frequencies in filter(len, groups):
            cells = np.searchsorted(self._edges[1:-1], 1 - self.planet.period.cdf(1 / frequencies))
            mass += _normalised(_widened(np.bincount(cells, minlength=len(mass)).astype(float)))
        self._mass = _normalised(mass)
        self._cumulative = np.concatenate([[0.0], np.cumsum(self._mass)])

    def others(self, states: np.ndarray) -> np.ndarray:
        """(row, particle): the blocks of `states` that are neither orbits nor offsets."""
        rows = np.array([[prior.low] for prior in self._priors]).repeat(states.shape[1], axis=1)
        for row, unit in zip(self.drawn, np.clip(states[4 : self.cube], _EDGE, 1 - _EDGE), strict=True):
            rows[row] = self._priors[row].quantile(unit)
        return rows

    def noise(self, states: np.ndarray) -> np.ndarray:
        variance = self._errors.stated + self._errors.share * unstack(self.others(states), self._sizes)["jitter"] ** 2
        return np.sum(1 / variance[: self.instruments], axis=0) ** -0.5

    def log_weight(self, states: np.ndarray) -> np.ndarray:
        _, cell, completed = self._evaluate(states, geometry=False)
        return self._log_weight(states, cell, *completed)

    def weight(self, states: np.ndarray) -> Weight:
        (frequency, _, e, *_), cell, completed = self._evaluate(states, geometry=True)
        per_frequency = self._cell_width[cell] / self._mass[cell]
        per_e = (draw_eccentricities(self.planet, states[1] + 1e-3) - e) / 1e-3
        units = np.stack([per_frequency, per_e, np.ones_like(e)])
        longest = np.minimum(0.2 / self.family.baseline, 0.3 * frequency) / per_frequency
        reach = np.stack([np.minimum(longest, 0.2), 0 * e + 0.2, 0 * e + 0.25])
        slope, curvature = completed[3:6] * units, completed[6:].reshape(3, 3, -1) * units * units[:, None]
        return Weight(self._log_weight(states, cell, *completed[:3]), slope, curvature, reach)

    def parameters(self, states: np.ndarray) -> Parameters:
        rows, _, (k_cos, k_sin, _) = self._evaluate(states, geometry=False)
        return unstack(rows[6:], self._all_sizes).set(orbits=Orbits(*np.vstack([rows[:3], k_cos, k_sin])[:, None]))

    def screen(self, count: int, rng: np.random.Generator) -> Screened:
        frequency, cell = self._frequencies(np.linspace(_EDGE, 1 - _EDGE, _TABLE))
        table = screen.Frequencies(frequency, np.log(self._prior[cell] / self._mass[cell]))
        kernel = Kernel(screen.score, (self.term, table), np.dtype(self.family.precision).name, self._sizes)
        cube = np.clip(rng.random((self.cube, count // screen.FAMILY)), _EDGE, 1 - _EDGE)
        advance = rng.uniform(size=len(cube.T))
        e, scale = draw_eccentricities(self.planet, cube[1]), self._scales[(cube[3] * _SCALES).astype(int)]
        blocks = tiled(np.vstack([cube[0], cube[2], advance, e, scale, self.others(cube)]), screen.TILES, screen.LANES)

        def select(index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            tile, member, lane = np.unravel_index(index, (count, screen.FAMILY, screen.LANES))
            family = tile * screen.LANES + lane
            chosen = cube[:, family]
            chosen[[0, 2]] = np.mod(screen.members(member, chosen[0], chosen[2], advance[family]), 1)
            return chosen, family

        return Screened(np.concatenate([kernel(block) for block in blocks], axis=None), select)

    def _log_weight(
        self, states: np.ndarray, cell: np.ndarray, k_cos: np.ndarray, k_sin: np.ndarray, value: np.ndarray
    ) -> np.ndarray:
        k = np.sqrt(k_cos**2 + k_sin**2)
        log_k = np.log(k)
        amplitude = self.planet.k.log_density(k) - log_k - interpolate(self._log_mimic, *self._log_k_range, log_k)
        # The normal coordinates' base density is divided out, except where a fixed offset leaves one idle.
        used = np.concatenate([[1, 1], self.term.data.offset_priors.free[: self.instruments, 0]])
        base = 0.5 * (used @ states[self.cube :] ** 2 + (used.sum() - 2) * math.log(2 * math.pi))
        total = value + amplitude + base + np.log(self._prior[cell] / self._mass[cell])
        return np.where(np.isfinite(total), total, -1e100)

    def _frequencies(self, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """And their cells."""
        cell = np.minimum(np.searchsorted(self._cumulative, unit) - 1, len(self._mass) - 1)
        probability = self._edges[cell] + (unit - self._cumulative[cell]) * self._prior[cell] / self._mass[cell]
        return 1 / self.planet.period.quantile(np.clip(1 - probability, _EDGE, 1 - _EDGE)), cell

    def _evaluate(self, states: np.ndarray, geometry: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows that `complete` takes, the cell of frequency, and what it gives."""
        cube, normal = np.clip(states[: self.cube], _EDGE, 1 - _EDGE), states[self.cube :]
        (frequency, cell), e = self._frequencies(cube[0]), draw_eccentricities(self.planet, cube[1])
        scale, offsets = self._scales[(cube[3] * _SCALES).astype(int)], pad(normal[2:], len(self.term.data.medians))
        rows = np.vstack([frequency, cube[2], e, normal[:2], scale, self.others(states), offsets])
        blocks = tiled(rows, _TILES, _LANES)
        results = np.concatenate([self._kernels[geometry](block) for block in blocks])
        return rows, cell, results.transpose(1, 0, 2).reshape(-1, states.shape[1])


def _normalised(values: np.ndarray) -> np.ndarray:
    return values / values.sum()


def _widened(values: np.ndarray) -> np.ndarray:
    return np.convolve(values, [0.2, 0.6, 1.0, 0.6, 0.2], mode="same")
