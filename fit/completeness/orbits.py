"""The evidence for one more planet in a scanner's residuals, and the orbit that would be reported.

ln frequency, anomaly and e are integrated by adaptive importance sampling, and K and ω from their normal equations.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from fit.completeness.level import Level
from fit.model.parameters import TURN
from fit.model.star_priors import Planet
from fit.search.candidates import draw_eccentricities, frequency_grid
from fit.search.scan import Scanner
from fit.stats.mixture import log_sum_exp
from fit.stats.psis import resample
from fit.summary.period_modes import period_modes

_PEAKS, _KEPT, _BLOCK, _CHUNK = 5, 16, 4, 4096  # of the periodogram; a block of its grid is a cycle wide
_EACH = 24  # draws from each kernel
_ROUNDS, _FOLLOWED, _SPREAD = 3, 4, 6  # each round has kernels on so many peaks, and on so many draws
_FEW_EPOCHS, _PRIOR_DRAWS, _PRIOR_DRAWS_IF_FEW = 12, 256, 3072


class Found(NamedTuple):
    log_z: float  # in the units of `Level`
    period: float  # the medians of the leading mode
    k: float


class _Kernels(NamedTuple):
    """Normal in ln frequency and e, and von Mises in the anomaly. A centre at e = −1 marks circular orbits."""

    centres: np.ndarray  # (3, kernel)
    widths: np.ndarray

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        centres, widths = np.repeat(self.centres, _EACH, axis=1), np.repeat(self.widths, _EACH, axis=1)
        points = centres + widths * rng.standard_normal(centres.shape)
        points[1] = centres[1] + rng.vonmises(0, (TURN * widths[1]) ** -2) / TURN
        points[2] = np.where(centres[2] < 0, 0, points[2])
        return points

    def density(self, points: np.ndarray) -> np.ndarray:
        """Summed over all draws from all kernels."""
        total = np.zeros(points.shape[1])
        for circular in (True, False):
            rows, own = (points[2] == 0) == circular, (self.centres[2] < 0) == circular
            x, centres, widths = points[:, rows, None], self.centres[:, own], self.widths[:, own]
            exponent, scale = -0.5 * ((x[0] - centres[0]) / widths[0]) ** 2, _EACH / (math.sqrt(TURN) * widths[0])
            if not circular:
                kappa, turns = (TURN * widths[1]) ** -2, (x[1] - centres[1]).astype(np.float32)
                exponent -= 2 * kappa * np.sin(np.pi * turns) ** 2 + 0.5 * ((x[2] - centres[2]) / widths[2]) ** 2
                scale = scale / (math.sqrt(TURN) * widths[2] * special.i0e(kappa))
            total[rows] = np.exp(np.maximum(exponent, -80).astype(np.float32)) @ scale
        return total


def sine_peaks(scan: Scanner, planet: Planet, residuals: np.ndarray) -> Iterator[np.ndarray]:
    """For each column of `residuals` (epoch, column), the likeliest few frequencies of a sine as `planet`.

    `scan` gives the noise and the adjustments. All columns share each sine, so the work is one matrix product.
    """
    grid = frequency_grid(planet, scan.baseline)
    grid = np.append(grid, np.full(-len(grid) % _BLOCK, grid[-1]))
    left = scan.left(residuals)
    pulls = scan.whitener.transposed(left / np.maximum(np.linalg.norm(left, axis=0), 1e-300)).astype(np.float32)
    scores, places = np.zeros((len(pulls.T), 0), np.float32), np.zeros((len(pulls.T), 0), int)
    for start in range(0, len(grid), _CHUNK):
        frequency = grid[start : start + _CHUNK]
        explained = _explained(scan, frequency, pulls).reshape(-1, _BLOCK, len(pulls.T))
        middle = frequency[_BLOCK // 2 :: _BLOCK]
        target = np.maximum(planet.period.log_density(1 / middle), -200) - np.log(middle * (middle + 1 / scan.baseline))
        score = target.astype(np.float32) - 0.5 * scan.dof * np.log(np.maximum(1 - explained.max(axis=1), 1e-3)).T
        blocks = _highest(score)
        within = explained[blocks, :, np.arange(len(blocks))[:, None]].argmax(axis=2)
        scores = np.hstack([scores, np.take_along_axis(score, blocks, 1)])
        places = np.hstack([places, start + _BLOCK * blocks + within])
        scores, places = (np.take_along_axis(values, _highest(scores), 1) for values in (scores, places))
    for score, frequency in zip(scores, grid[places], strict=True):
        yield frequency[_apart(frequency, score, scan.baseline, _PEAKS)]


def _explained(scan: Scanner, frequency: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """(frequency, column): the share of χ² that a sine takes."""
    trials = scan(frequency, 0 * frequency, 0 * frequency, ridge=1e-5 * scan.weight)
    turns = np.outer(frequency, scan.family.time)
    phase = (TURN * (turns - np.rint(turns))).astype(np.float32)
    factors = trials.cc**-0.5, trials.cs / trials.cc, np.sqrt(trials.cc / trials.determinant)
    (first, overlap, second), cos = np.array(factors, np.float32)[:, :, None], np.cos(phase)
    return ((first * cos) @ pulls) ** 2 + ((second * (np.sin(phase) + overlap * cos)) @ pulls) ** 2


def _highest(scores: np.ndarray) -> np.ndarray:
    return np.argpartition(scores, max(scores.shape[1] - _KEPT, 0), axis=1)[:, -_KEPT:]


def _apart(frequency: np.ndarray, score: np.ndarray, baseline: float, most: int) -> list[int]:
    """The best of each of the `most` highest peaks."""
    chosen, score = list[int](), score.copy()
    while len(chosen) < most and score[best := int(score.argmax())] > -np.inf:
        chosen.append(best)
        score[np.abs(frequency - frequency[best]) < min(0.6 / baseline, 0.4 * frequency[best])] = -np.inf
    return chosen


class OrbitIntegral:
    """Over the orbits of `planet`, in the residuals of `scan`, which have so many `dof` and this `level` of noise.

    `ridge` keeps K finite where the data say nothing of it, and `rng` gives the draws.
    """

    def __init__(
        self, scan: Scanner, planet: Planet, level: Level, dof: int, ridge: float, rng: np.random.Generator
    ) -> None:
        self._scan, self._planet, self._level, self._ridge, self._rng = scan, planet, level, ridge, rng
        self._dof, self._from_prior = max(dof - 2, 0), _PRIOR_DRAWS_IF_FEW if dof < _FEW_EPOCHS else _PRIOR_DRAWS
        self._kernels = _Kernels(np.zeros((3, 0)), np.zeros((3, 0)))
        self._points, self._density = np.zeros((3, 0)), np.zeros(0)
        self._values = np.zeros((5, 0))  # ln likelihood, ln prior, that of the period alone, K, signal over noise

    def solve(self, orbits: np.ndarray, peaks: np.ndarray, hopeless: float) -> Found:
        """Sets out from known `orbits` (3, orbit) of frequency, anomaly and e, and from the frequencies of `peaks`.

        It stops early if ln Z is below `hopeless`.
        """
        planet, rng, count = self._planet, self._rng, self._from_prior
        known = np.vstack([np.log(orbits[0]), orbits[1] % 1, orbits[2]])
        strength = np.tile(self._evaluate(known)[4], 2)
        near = self._about(np.tile(known, 2), strength, np.repeat([1.3, 4.0], known.shape[1]))
        others = np.stack([np.log(peaks), 0 * peaks, 0 * peaks])
        wide = self._about(others, np.full(len(peaks), 4.0), 1.3)
        period = planet.period.quantile((np.arange(count) + rng.random(count)) / count)
        drawn = np.stack([-np.log(period), rng.random(count), draw_eccentricities(planet, rng.random(count))])
        self._add(_joined(near, wide), drawn)
        for _ in range(_ROUNDS):
            if log_sum_exp(self._log_weights()) < hopeless:
                break
            self._add(self._adapted(), drawn[:, :0])
        log_weights = self._log_weights()
        if (log_z := float(log_sum_exp(log_weights))) < hopeless:
            return Found(log_z, math.nan, math.nan)
        draws = resample(np.exp(log_weights - log_z), 256, rng)
        frequency = np.exp(self._points[0, draws])
        leading = period_modes(frequency[:, None] * self._scan.baseline) == 0
        return Found(log_z, 1 / float(np.median(frequency[leading])), float(np.median(self._values[3, draws[leading]])))

    def _log_weights(self) -> np.ndarray:
        log_likelihood, log_prior = self._values[:2]
        return log_likelihood + log_prior - np.log(self._density + self._from_prior * np.exp(log_prior) + 1e-300)

    def _add(self, kernels: _Kernels, drawn: np.ndarray) -> None:
        points, self._kernels = np.hstack([kernels.sample(self._rng), drawn]), _joined(self._kernels, kernels)
        self._density = np.append(self._density + kernels.density(self._points), self._kernels.density(points))
        self._points, self._values = (
            np.hstack([self._points, points]),
            np.hstack([self._values, self._evaluate(points)]),
        )

    def _evaluate(self, points: np.ndarray) -> np.ndarray:
        scan, planet, (log_frequency, anomaly, e) = self._scan, self._planet, points
        trials = scan(np.exp(log_frequency), anomaly, np.clip(e, 0, planet.e.high), ridge=self._ridge)
        left = trials.noise * scan.dof
        variance = self._level.variance(left, self._dof)
        first, second = self._rng.standard_normal((2, len(e))) * np.sqrt(variance)
        second *= np.sqrt(trials.cc / trials.determinant)
        k = np.hypot(trials.k_cos + first / np.sqrt(trials.cc) - second * trials.cs / trials.cc, trials.k_sin + second)
        log_likelihood = self._level(left, self._dof) + np.minimum(0.5 * self._ridge * k**2 / variance, 3.0)
        log_likelihood += planet.k.log_density(k) - np.log(k * np.sqrt(trials.determinant))
        of_period = planet.period.log_density(np.exp(-log_frequency)) - log_frequency
        eccentric = planet.p_eccentric * (planet.e.high > 0)
        with np.errstate(divide="ignore"):
            slab = np.log(eccentric) + planet.e.log_density(np.where(e == 0, 0.5, e))
            of_shape = np.where(e == 0, np.log(1 - eccentric), slab)
        strength = np.sqrt(np.maximum((scan.chi2 - left) / variance, 9))
        return np.stack([log_likelihood, of_period + of_shape, of_period, k, strength])

    def _adapted(self) -> _Kernels:
        """On the best draw of each high peak, which may be far narrower than the draws are dense; and on the bulk."""
        (log_likelihood, _, of_period, _, strength), (log_frequency, _, e) = self._values, self._points
        allowed = (e >= 0) & (e <= self._planet.e.high)
        score = log_likelihood + of_period - np.log1p(np.exp(log_frequency) * self._scan.baseline)
        score = np.where(allowed, score + 3 * np.log1p(-np.where(allowed, e, 0)), -np.inf)
        tops = _apart(np.exp(log_frequency), score, self._scan.baseline, _FOLLOWED)
        log_weights = self._log_weights()
        weights = np.exp(0.7 * (log_weights - max(log_weights.max(), -1e300))) + 1e-300
        parents = np.append(np.array(tops, int), resample(weights, _SPREAD, self._rng))
        stretch = np.exp(self._rng.uniform(-0.2, 1.2, len(parents)))
        return self._about(self._points[:, parents], strength[parents], stretch)

    def _about(self, points: np.ndarray, strength: np.ndarray, stretch: np.ndarray | float) -> _Kernels:
        """A circular and an eccentric kernel on each, `stretch` times as wide as a signal of that `strength` allows."""
        log_frequency, anomaly, e = points[0], points[1], np.clip(points[2], 0, self._planet.e.high)
        cycles, width = np.exp(log_frequency) * self._scan.baseline, stretch / strength
        # With less than an orbit or two, period and shape trade against each other.
        loose, sharp = 1 + 1 / (cycles**2 + 0.2), (1 - e) ** 1.5
        of_frequency = np.minimum(0.55 * width * loose / cycles, 0.5)
        of_anomaly = np.minimum(1.3 * width * loose * sharp / (TURN * e + 1e-9), 1.0)
        widths = np.stack([of_frequency * np.sqrt(sharp), of_anomaly, np.minimum(1.3 * width * (1 - e), 0.3)])
        eccentric = _Kernels(np.stack([log_frequency, anomaly, np.maximum(e, widths[2])]), widths)
        circular = _Kernels(np.stack([log_frequency, anomaly, 0 * e - 1]), np.vstack([of_frequency, widths[1:]]))
        return _joined(circular, eccentric) if self._planet.e.high > 0 else circular


def _joined(first: _Kernels, second: _Kernels) -> _Kernels:
    return _Kernels(*map(np.hstack, zip(first, second, strict=True)))
