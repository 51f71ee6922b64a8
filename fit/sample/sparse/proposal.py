"""The sparse route's way from the states of `smc` to parameters, and their weights."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.offsets import STANDARDISED
from fit.model.parameters import Orbits, Parameters
from fit.model.scalars import Scalars
from fit.model.velocities import PointFit
from fit.runtime.kernels import Kernel
from fit.runtime.padding import pad, tiled
from fit.sample.sparse import screen
from fit.sample.sparse.conditional import complete
from fit.sample.sparse.rows import unstack
from fit.sample.sparse.screen import Frequencies, Reduction
from fit.sample.sparse.smc import Population, Screened, Weight
from fit.search.candidates import draw_eccentricities, interpolate, sine_periodogram
from fit.search.scan import Scanner
from fit.spec.priors import Prior

_LANES, _TILES = 128, 16
_SCALES = 48
EDGE = 1e-12
_TABLE = 32_769  # frequencies, between which the screen interpolates


class Round(NamedTuple):
    particles: int
    sweeps: int  # at each stage
    worth_trying: float = 0.0  # the effective sample size of the last round, below which this one is too small


class Proposal:
    """Maps states to parameters. The cube: frequency, e, anomaly, the conditional's scale, and the other free rows."""

    rounds: tuple[Round, ...] = (Round(2048, 4), Round(4096, 8), Round(16384, 10))
    solved: tuple[str, ...] = ()  # the blocks of scalars that are not drawn from their priors

    def __init__(self, family: ModelFamily, key: ModelKey, base: PointFit, guide: PointFit) -> None:
        self.family, self.planet = family, family.priors.planets(1)[0]
        self.likelihood = family.likelihood.near(guide)
        self.term = self.likelihood.velocities.unpadded() if family.sparse else self.likelihood.velocities
        self.instruments, self._errors = len(family.priors.jitters), self.term.data.mean_errors
        blocks = [block for block in family.layout(key) if isinstance(block, Scalars) and block.name not in self.solved]
        self._priors = [prior for block in blocks for prior in block.padded]
        self._sizes = tuple((block.name, len(block.padded)) for block in blocks)
        self._all_sizes = (*self._sizes, (STANDARDISED, len(self.term.data.medians)))
        self.drawn = [row for row, prior in enumerate(self._priors) if not prior.fixed]
        self.cube, self.normal = 4 + len(self.drawn), 2 + self.instruments

        grid, gain = sine_periodogram(self._scanner(base, key.trend), self.planet)
        # Cells of the prior's cumulative probability, counted from the longest period.
        self._edges = np.concatenate([[0.0], 1 - self.planet.period.cdf(1 / grid[1:-1]), [1.0]])
        self._cell_width = np.diff(grid)
        self._prior = np.maximum(np.diff(self._edges), 1e-300)
        gain = np.maximum(gain[1:], gain[:-1])
        self._promising = _normalised(self._prior * _widened(np.exp(0.7 * (gain - gain.max()))))

        # The conditional's prior is a mixture of Gaussians in (K cos ω, K sin ω) that mimics the real one.
        self._scales = self._amplitudes().quantile((np.arange(_SCALES) + 0.5) / _SCALES) / 1.2
        self._log_k_range = math.log(self.planet.k.quantile(0.5 / _SCALES) / 1.2) - 8, math.log(self._scales[-1]) + 3
        squares = np.exp(2 * np.linspace(*self._log_k_range, 2048))[:, None]
        bells = np.exp(np.maximum(squares * (-0.5 / self._scales**2), -600))
        self._log_mimic = np.log(bells @ (1 / (self._scales**2 * _SCALES)))

    def favour(self, *groups: np.ndarray) -> None:
        """Draw more often near each group of frequencies, and near the periodogram's peaks."""
        mass = self._prior + self._promising
        for frequencies in filter(len, groups):
            mass += self._about(self._cells(frequencies))
        self._draw_by(mass)

    def others(self, states: np.ndarray) -> np.ndarray:
        """(row, particle): the blocks of `states` that are neither orbits nor offsets."""
        rows = np.array([[prior.low] for prior in self._priors]).repeat(states.shape[1], axis=1)
        for row, unit in zip(self.drawn, np.clip(states[4 : 4 + len(self.drawn)], EDGE, 1 - EDGE), strict=True):
            rows[row] = self._priors[row].quantile(unit)
        return rows

    def noise(self, states: np.ndarray) -> np.ndarray:
        variance = self._errors.stated + self._errors.share * unstack(self.others(states), self._sizes)["jitter"] ** 2
        return np.sum(1 / variance[: self.instruments], axis=0) ** -0.5

    def log_weight(self, states: np.ndarray) -> np.ndarray:
        rows, cell, completed = self._evaluate(states, geometry=False)
        return self._log_weight(states, cell, completed) + self._of_other_terms(rows, completed)

    def weight(self, states: np.ndarray) -> Weight:
        rows, cell, completed = self._evaluate(states, geometry=True)
        per_e = (draw_eccentricities(self.planet, states[1] + 1e-3) - rows[2]) / 1e-3
        log_weight = self._log_weight(states, cell, completed) + self._of_other_terms(rows, completed)
        return self._in_the_cube(log_weight, completed[3:15], rows[0], cell, per_e)

    def parameters(self, states: np.ndarray) -> Parameters:
        rows, _, completed = self._evaluate(states, geometry=False)
        return self._parameters(rows, completed)

    def screen(self, count: int, rng: np.random.Generator) -> Screened:
        cube = np.clip(rng.random((self.cube, count // screen.FAMILY)), EDGE, 1 - EDGE)
        return self._screen(self._series(), cube, self._screened(cube), rng)

    def _screen(self, reduce: Reduction, cube: np.ndarray, further: np.ndarray, rng: np.random.Generator) -> Screened:
        """A family for each column of `cube`, with the `further` rows that `reduce` takes."""
        frequency, cell = self._frequencies(np.linspace(EDGE, 1 - EDGE, _TABLE))
        kernel = self._scorer(reduce, Frequencies(frequency, self._log_ratio[cell]))
        advance, count = rng.uniform(size=len(cube.T)), len(cube.T) * screen.FAMILY
        e, scale = draw_eccentricities(self.planet, cube[1]), self._scales[(cube[3] * _SCALES).astype(int)]
        blocks = tiled(np.vstack([cube[0], cube[2], advance, e, scale, further]), screen.TILES, screen.LANES)

        def select(index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            tile, member, lane = np.unravel_index(index, (count, screen.FAMILY, screen.LANES))
            family = tile * screen.LANES + lane
            chosen = cube[:, family]
            chosen[[0, 2]] = np.mod(screen.members(member, chosen[0], chosen[2], advance[family]), 1)
            return chosen, family

        return Screened(np.concatenate([kernel(block) for block in blocks], axis=None), select)

    def _scorer(self, reduce: Reduction, table: Frequencies) -> Callable[[np.ndarray], np.ndarray]:
        return Kernel(screen.score, (self.term, table), reduce, np.dtype(self.family.precision).name, self._sizes)

    def _in_the_cube(
        self, log_weight: np.ndarray, geometry: np.ndarray, frequency: np.ndarray, cell: np.ndarray, per_e: np.ndarray
    ) -> Weight:
        """`geometry` has the slope and curvature of `complete`, and `per_e` the slope of e by its coordinate."""
        per_frequency, ones = self._cell_width[cell] / self._mass[cell], np.ones_like(per_e)
        units = np.stack([per_frequency, per_e, ones])
        longest = np.minimum(0.2 / self.family.baseline, 0.3 * frequency) / per_frequency
        reach = np.stack([np.minimum(longest, 0.2), 0.2 * ones, 0.25 * ones])
        return Weight(log_weight, geometry[:3] * units, geometry[3:].reshape(3, 3, -1) * units * units[:, None], reach)

    def _draw_by(self, mass: np.ndarray) -> None:
        self._mass = _normalised(mass)
        self._cumulative = np.concatenate([[0.0], np.cumsum(self._mass)])
        self._log_ratio = np.log(self._prior / self._mass)
        self._places = np.arange(len(self._cumulative), dtype=float)

    def _cells(self, frequencies: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._edges[1:-1], 1 - self.planet.period.cdf(1 / frequencies))

    def _about(self, cells: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """A distribution over all cells, from some `cells` and their neighbours."""
        return _normalised(_widened(np.bincount(cells, weights, len(self._prior)).astype(float)))

    def share_away_from(self, orbits: Orbits) -> float | None:
        """How much of the posterior lies elsewhere than at `orbits`, if that is known before any attempt."""
        return None

    def starts(self, base: Parameters) -> Parameters | None:
        """For the optimiser: `base`, which has no planet, with the best orbits that are known before any attempt."""
        return None

    def corrected(self, population: Population, rng: np.random.Generator) -> Population:
        """`population`, which was tempered under `weight`, as draws of the posterior. `rng` serves any resampling."""
        return population

    def _amplitudes(self) -> Prior:
        """What the conditional's prior mimics."""
        return self.planet.k

    @cached_property
    def _kernels(self) -> dict[bool, Kernel]:
        return {geometry: self._kernel(geometry) for geometry in (False, True)}

    def _kernel(self, geometry: bool) -> Kernel:
        return Kernel(complete, self.term, geometry, self._all_sizes)

    def _scanner(self, base: PointFit, trend: bool) -> Scanner:
        return Scanner(self.family, base, trend, base.weights)

    def _series(self) -> Reduction:
        return screen.single_lined

    def _screened(self, cube: np.ndarray) -> np.ndarray:
        """The rows that `_series` takes."""
        return self.others(cube)

    def _further(self, states: np.ndarray) -> np.ndarray:
        """The rows that the kernel takes after the blocks."""
        return states[:0]

    def _log_weight(self, states: np.ndarray, cell: np.ndarray, completed: np.ndarray) -> np.ndarray:
        k_cos, k_sin, value = completed[:3]
        k = np.sqrt(k_cos**2 + k_sin**2)
        log_k = np.log(k)
        amplitude = self.planet.k.log_density(k) - log_k - interpolate(self._log_mimic, *self._log_k_range, log_k)
        # The normal coordinates' base density is divided out, except where a fixed offset leaves one idle.
        used = np.concatenate([[1, 1], self.term.data.offset_priors.free[: self.instruments, 0]])
        used = pad(used, self.normal, 1.0)
        base = 0.5 * (used @ states[self.cube :] ** 2 + (used.sum() - 2) * math.log(2 * math.pi))
        total = value + amplitude + base + self._log_ratio[cell]
        return np.where(np.isfinite(total), total, -1e100)

    def _parameters(self, rows: np.ndarray, completed: np.ndarray) -> Parameters:
        return unstack(rows[6:], self._all_sizes).set(orbits=Orbits(*np.vstack([rows[:3], completed[:2]])[:, None]))

    def _of_other_terms(self, rows: np.ndarray, completed: np.ndarray) -> np.ndarray | float:
        if not self.likelihood.others:
            return 0.0
        with np.errstate(all="ignore"):
            total = sum(term.evaluate(self._parameters(rows, completed)).log_density for term in self.likelihood.others)
        return np.where(np.isfinite(total), total, -1e100)

    def _frequencies(self, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """And their cells."""
        # States come nearly in order, which speeds this search and not that of `searchsorted`.
        position = np.interp(unit, self._cumulative, self._places)
        cell = np.minimum(position.astype(int), len(self._mass) - 1)
        probability = self._edges[cell] + (position - cell) * self._prior[cell]
        return 1 / self.planet.period.quantile(np.clip(1 - probability, EDGE, 1 - EDGE)), cell

    def _evaluate(self, states: np.ndarray, geometry: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows that `complete` takes, the cell of frequency, and what it gives."""
        cube, normal = np.clip(states[: self.cube], EDGE, 1 - EDGE), states[self.cube :]
        (frequency, cell), e = self._frequencies(cube[0]), draw_eccentricities(self.planet, cube[1])
        scale = self._scales[(cube[3] * _SCALES).astype(int)]
        offsets = pad(normal[2 : 2 + self.instruments], len(self.term.data.medians))
        rows = np.vstack(
            [frequency, cube[2], e, normal[:2], scale, self.others(states), offsets, self._further(states)]
        )
        blocks = tiled(rows, _TILES, _LANES)
        results = np.concatenate([self._kernels[geometry](block) for block in blocks])
        return rows, cell, results.transpose(1, 0, 2).reshape(-1, states.shape[1])


def _normalised(values: np.ndarray) -> np.ndarray:
    return values / values.sum()


def _widened(values: np.ndarray) -> np.ndarray:
    return np.convolve(values, [0.2, 0.6, 1.0, 0.6, 0.2], mode="same")
