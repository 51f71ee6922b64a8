"""The route for one companion when the posterior is a comb or a haze: sample the prior densely, then refine.

Period, eccentricity, phase and jitter come from their priors. K cos ω, K sin ω and the offsets come from
their Gaussian conditional, which in effect marginalises them; the weights then restore the real priors
and likelihood, so the conditional only has to be near.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fit import screen
from fit.candidates import draw_eccentricities, interpolate, sine_periodogram
from fit.conditional import complete
from fit.importance import Evidence
from fit.keplerian import Orbits
from fit.kernels import Kernel
from fit.likelihood import Data, Parameters
from fit.mixture import log_sum_exp
from fit.padding import pad, tiled
from fit.posterior import Solution, Star, take
from fit.scan import Scanner
from fit.search import SPARSE_EPOCHS
from fit.smc import Screened, Weight, temper

_LANES, _TILES = 128, 16
_ROUNDS = ((2048, 4), (4096, 8), (16384, 10))  # particles, and sweeps at each temperature
_SCALES = 48
_EDGE = 1e-12
_TABLE = 32_769  # frequencies, between which the screen interpolates


class DenseFit(NamedTuple):
    data: Data
    parameters: Parameters
    evidence: Evidence
    ess: float
    prior_draws: int


def applies(star: Star) -> bool:
    planet = star.priors.planets(1)[0]
    return planet.isotropic and not planet.period.fixed and not star.priors.gp and not star.priors.activity


def sample_dense(
    star: Star, trend: bool, base: Solution, guide: Solution, hints: np.ndarray, rng: np.random.Generator
) -> Iterator[DenseFit]:
    """Ever larger attempts, each guided by the last.

    `base` is the fit with no planet, `guide` the best one known, and `hints` are promising frequencies.
    """
    proposal, found = _Proposal(star, trend, base, guide), hints[:0]
    few = len(star.observations) <= SPARSE_EPOCHS
    for particles, sweeps in _ROUNDS:
        proposal.favour(hints, found)
        population = temper(proposal, particles, sweeps, rng, proposal.screen if few else None)
        parameters = proposal.parameters(population.states)
        frequency, _, e, k_cos, k_sin = (values[0] for values in parameters.orbits)
        ess = min(population.effective_size(v) for v in (frequency, e, np.hypot(k_cos, k_sin), *parameters.jitter))
        shuffled = take(parameters, rng.permutation(particles))
        yield DenseFit(proposal.data, shuffled, population.evidence, ess, population.prior_draws)
        found = frequency


class _Proposal:
    """Maps states to parameters. The cube: frequency, e, anomaly, the conditional's scale, jitters, trend."""

    def __init__(self, star: Star, trend: bool, base: Solution, guide: Solution) -> None:
        self.star, self.trend, self.planet = star, trend, star.priors.planets(1)[0]
        self.data = star.data.weighted(guide.weights)
        short = self.data.unpadded() if len(star.observations) <= SPARSE_EPOCHS else self.data
        self._kernels = {geometry: Kernel(complete, (star.model, short), geometry) for geometry in (False, True)}
        self.instruments = len(star.priors.jitters)
        self.cube, self.normal = 4 + self.instruments + trend, 2 + self.instruments

        grid, gain = sine_periodogram(Scanner(star, base, trend, base.weights), self.planet)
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

    def noise(self, states: np.ndarray) -> np.ndarray:
        averaging = self.data.averaging[: self.instruments]
        scatter = averaging**2 @ self.data.variance + (averaging**2).sum(axis=1)[:, None] * self._jitters(states) ** 2
        return (1 / scatter).sum(axis=0) ** -0.5

    def log_weight(self, states: np.ndarray) -> np.ndarray:
        _, cell, completed = self._evaluate(states, geometry=False)
        return self._log_weight(states, cell, *completed)

    def weight(self, states: np.ndarray) -> Weight:
        parameters, cell, completed = self._evaluate(states, geometry=True)
        frequency, _, e = (values[0] for values in parameters.orbits[:3])
        per_frequency = self._cell_width[cell] / self._mass[cell]
        per_e = (draw_eccentricities(self.planet, states[1] + 1e-3) - e) / 1e-3
        units = np.stack([per_frequency, per_e, np.ones_like(e)])
        longest = np.minimum(0.2 / self.star.observations.baseline, 0.3 * frequency) / per_frequency
        reach = np.stack([np.minimum(longest, 0.2), 0 * e + 0.2, 0 * e + 0.25])
        slope, curvature = completed[3:6] * units, completed[6:].reshape(3, 3, -1) * units * units[:, None]
        return Weight(self._log_weight(states, cell, *completed[:3]), slope, curvature, reach)

    def parameters(self, states: np.ndarray) -> Parameters:
        parameters, _, (k_cos, k_sin, _) = self._evaluate(states, geometry=False)
        return parameters._replace(orbits=parameters.orbits._replace(k_cos=k_cos[None], k_sin=k_sin[None]))

    def screen(self, count: int, rng: np.random.Generator) -> Screened:
        frequency, cell = self._frequencies(np.linspace(_EDGE, 1 - _EDGE, _TABLE))
        table = screen.Frequencies(frequency, np.log(self._prior[cell] / self._mass[cell]))
        constants = self.star.model, self.data.unpadded(), table
        kernel = Kernel(screen.score, constants, np.dtype(self.star.precision).name)
        cube = np.clip(rng.random((self.cube, count // screen.FAMILY)), _EDGE, 1 - _EDGE)
        advance = rng.uniform(size=len(cube.T))
        e, scale = draw_eccentricities(self.planet, cube[1]), self._scales[(cube[3] * _SCALES).astype(int)]
        jitters = pad(self._jitters(cube), len(self.data.zero_point))
        blocks = tiled(
            np.vstack([cube[0], cube[2], advance, e, scale, self._trends(cube), jitters]), screen.TILES, screen.LANES
        )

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
        used = np.concatenate([[1, 1], self.data.offsets.free[: self.instruments, 0]])
        base = 0.5 * (used @ states[self.cube :] ** 2 + (used.sum() - 2) * math.log(2 * math.pi))
        total = value + amplitude + base + np.log(self._prior[cell] / self._mass[cell])
        return np.where(np.isfinite(total), total, -1e100)

    def _frequencies(self, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """And their cells."""
        cell = np.minimum(np.searchsorted(self._cumulative, unit) - 1, len(self._mass) - 1)
        probability = self._edges[cell] + (unit - self._cumulative[cell]) * self._prior[cell] / self._mass[cell]
        return 1 / self.planet.period.quantile(np.clip(1 - probability, _EDGE, 1 - _EDGE)), cell

    def _trends(self, cube: np.ndarray) -> np.ndarray:
        return self.star.priors.trend.quantile(cube[-1]) if self.trend else 0 * cube[0]

    def _jitters(self, states: np.ndarray) -> np.ndarray:
        rows = np.clip(states[4 : 4 + self.instruments], _EDGE, 1 - _EDGE)
        return np.array([prior.quantile(row) for prior, row in zip(self.star.priors.jitters, rows, strict=True)])

    def _evaluate(self, states: np.ndarray, geometry: bool) -> tuple[Parameters, np.ndarray, np.ndarray]:
        """The parameters with normal coordinates in place of K, the cell of frequency, and what `complete` gives."""
        cube, normal = np.clip(states[: self.cube], _EDGE, 1 - _EDGE), states[self.cube :]
        size = len(self.data.zero_point)
        (frequency, cell), linear = self._frequencies(cube[0]), self._trends(cube)
        orbit = np.stack([frequency, cube[2], draw_eccentricities(self.planet, cube[1]), *normal[:2]])
        jitter = pad(self._jitters(states), size)
        parameters = Parameters(Orbits(*orbit[:, None]), pad(normal[2:], size), jitter, linear[None], normal[:0])
        packed = np.vstack([orbit, *parameters[1:], self._scales[(cube[3] * _SCALES).astype(int)]])
        blocks = tiled(packed, _TILES, _LANES)
        results = np.concatenate([self._kernels[geometry](block) for block in blocks])
        return parameters, cell, results.transpose(1, 0, 2).reshape(-1, states.shape[1])


def _normalised(values: np.ndarray) -> np.ndarray:
    return values / values.sum()


def _widened(values: np.ndarray) -> np.ndarray:
    return np.convolve(values, [0.2, 0.6, 1.0, 0.6, 0.2], mode="same")
