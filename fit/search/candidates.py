"""The search for one more planet: a sine periodogram, Keplerian shapes, and a closer look at the best."""

import itertools
import math
from functools import cache
from typing import NamedTuple

import numpy as np

from fit.model.parameters import TURN, Orbits, conjunction_anomaly
from fit.model.star_priors import Planet
from fit.search.scan import Scanner, Trials
from fit.search.shapes import (
    LONG_PERIODS,
    SEARCH_E,
    clip_e,
    frequency_grid,
    frequency_range,
    highest,
    log_target,
    polish,
    score_shapes,
    separate_best,
)
from fit.spec.priors import Prior
from fit.stats.importance import NO_EVIDENCE, Evidence
from fit.stats.mixture import log_sum_exp

_SHAPES = 8192
_SEEDS = 10
_BANDS, _A_BAND = 32, 48


class Candidates(NamedTuple):
    orbits: Orbits  # (1, candidate), best first
    noise: np.ndarray  # (candidate,): the variance that each leaves, as a share of that assumed


def sine_periodogram(scan: Scanner, planet: Planet) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies that `planet` may have, and the gain of `scan` at each."""
    grid = frequency_grid(planet, scan.baseline)
    gain = np.concatenate([np.zeros(LONG_PERIODS), scan.periodogram(grid[LONG_PERIODS:])])
    # The full model matters at the peaks, and at periods so long that offsets and trend can mimic them.
    closer = np.union1d(np.arange(min(len(grid), 112)), highest(gain, 400))
    if scan.family.velocities.noise.correlated:  # the rough gain is then too low at some periods, by a smooth factor
        edges = np.searchsorted(grid, np.geomspace(grid[min(len(grid), 112) - 1], grid[-1], _BANDS))
        best = [start + highest(gain[start:end], _A_BAND) for start, end in itertools.pairwise(edges)]
        closer = np.union1d(closer, np.concatenate(best))
    gain[closer] = scan(grid[closer], 0 * grid[closer], 0 * grid[closer]).gain
    return grid, gain


def periodogram_peaks(scan: Scanner, planet: Planet) -> np.ndarray:
    """The frequencies at which `scan` finds the likeliest sines for `planet`."""
    grid, gain = sine_periodogram(scan, planet)
    return grid[separate_best(grid, gain + log_target(scan, grid), scan.baseline, _SEEDS)]


def draw_eccentricities(planet: Planet, uniform: np.ndarray) -> np.ndarray:
    """The quantiles at `uniform` of the prior of `planet`, spike included."""
    share = (uniform - 1 + planet.p_eccentric) / planet.p_eccentric
    return np.where(share < 0, 0.0, interpolate(quantile_table(planet.e), 0.0, 1.0, share))


def interpolate(table: np.ndarray, low: float, high: float, x: np.ndarray) -> np.ndarray:
    """`table` at `x`. It is even from `low` to `high`, which spares the search that `np.interp` makes."""
    position = np.fmin(np.fmax((x - low) / (high - low), 0), 1 - 1e-12) * (len(table) - 1)
    cell = position.astype(int)
    below = table[cell]
    return below + (position - cell) * (table[1:][cell] - below)


@cache
def quantile_table(prior: Prior) -> np.ndarray:
    """Of `prior`, at even steps of probability."""
    return prior.quantile(np.linspace(0, 1, 8193))


def find_candidates(
    scan: Scanner, planet: Planet, deviation: np.ndarray, rng: np.random.Generator, most: int
) -> Candidates:
    """About the `most` promising orbits that `scan` finds for `planet`, among shapes drawn from `rng`.

    `deviation` (epoch,) is each residual's χ²: a narrow periastron is tried on the points that stand out.
    """
    peaks = periodogram_peaks(scan, planet)
    seeds = np.stack([peaks, 0 * peaks, 0 * peaks + planet.e.low])
    circular = seeds[:, :3]
    if planet.e.high > 0:
        shapes = _spiky_shapes(scan, planet, deviation, rng)
        spiky = shapes[:, separate_best(shapes[0], score_shapes(scan, shapes), scan.baseline, _SEEDS)]
        # A sine periodogram often finds an eccentric orbit at one of its harmonics.
        fundamentals = [circular / np.array([[harmonic], [1], [1]]) for harmonic in (2, 3)]
        seeds = polish(scan, planet, np.hstack([seeds, spiky, *fundamentals]), rng)
    score = score_shapes(scan, seeds)
    best = separate_best(seeds[0], score, scan.baseline, most)
    best = best[score[best] > score[best[0]] - 6 - 0.3 * max(score[best[0]], 0)]
    # The best shape may owe its eccentricity to a point or two, so the plain sines start too.
    chosen = np.hstack([seeds[:, best[:1]], circular[:, :2], seeds[:, best[1:]]])
    return _solved(scan, chosen)


def candidates_near(
    scan: Scanner, planet: Planet, frequencies: np.ndarray, rng: np.random.Generator, most: int
) -> Candidates:
    """The `most` promising orbits that `scan` finds for `planet` near these `frequencies`, among shapes from `rng`."""
    seeds = polish(scan, planet, np.stack([frequencies, 0 * frequencies, 0 * frequencies + planet.e.low]), rng)
    return _solved(scan, seeds[:, separate_best(seeds[0], score_shapes(scan, seeds), scan.baseline, most)])


def long_period_candidates(scan: Scanner, planet: Planet) -> Candidates:
    """The best shape that `scan` finds for `planet` in each of a few ranges of period as long as the data."""
    grid = np.meshgrid(np.geomspace(0.12, 2.5, 12) / scan.baseline, np.arange(16) / 16, [0.1, 0.35, 0.6], indexing="ij")
    shapes = np.stack([np.clip(grid[0], *frequency_range(planet)), grid[1], clip_e(planet, grid[2])]).reshape(3, 3, -1)
    best = score_shapes(scan, shapes.reshape(3, -1)).reshape(3, -1).argmax(axis=1)
    return _solved(scan, shapes[:, np.arange(3), best])


def from_ephemeris(scan: Scanner, planet: Planet, rng: np.random.Generator) -> Candidates:
    """The best of many draws by `rng` from the priors of `planet`, each with the amplitude that `scan` finds."""
    assert planet.ephemeris is not None
    count, family = 8192, scan.family
    frequency = 1 / planet.period.quantile(rng.random(count))
    low, high = frequency_range(planet)
    # A wide prior has more peaks than there are draws, so half of them go to the periodogram's best.
    if (high - low) * scan.baseline > 20:
        peaks = rng.choice(periodogram_peaks(scan, planet), count // 2)
        frequency[::2] = np.clip(peaks + rng.normal(0, 0.2 / scan.baseline, len(peaks)), low, high)
    e = np.minimum(draw_eccentricities(planet, rng.random(count)), 0.95)
    omega = TURN * rng.random(count) if planet.omega is None else planet.omega.quantile(rng.random(count))
    if planet.omega is None and planet.e.high == 0:
        omega[:] = TURN / 4
    cos, sin = np.cos(omega), np.sin(omega)
    epoch = planet.ephemeris.quantile(rng.random(count)) - family.priors.reference_time
    anomaly = (conjunction_anomaly(e, cos, sin) if planet.tc else 0.0) - epoch * frequency
    t = scan(frequency, anomaly, e)
    precision = t.cc * cos**2 + 2 * t.cs * cos * sin + t.ss * sin**2
    pull = (t.cc * t.k_cos + t.cs * t.k_sin) * cos + (t.cs * t.k_cos + t.ss * t.k_sin) * sin
    k = np.maximum(pull / precision, 0.3 * scan.weight**-0.5)
    explained = 2 * k * pull - k**2 * precision
    best = np.concatenate([np.argsort(-explained)[:4], np.argsort(-explained + 1e9 * (e > 0.2))[:2]])
    orbits = Orbits(*np.stack([frequency, anomaly, e, k * cos, k * sin])[:, None, best])
    return Candidates(orbits, np.maximum(scan.chi2 - explained[best], 0) / scan.dof)


def _solved(scan: Scanner, shapes: np.ndarray) -> Candidates:
    trials = scan(*shapes)
    return Candidates(Orbits(*np.vstack([shapes, trials.k_cos, trials.k_sin])[:, None]), trials.noise)


def bayes_factor_between_modes(
    scan: Scanner, planet: Planet, besides: np.ndarray, rng: np.random.Generator
) -> Evidence:
    """The share of the Bayes factor for one more `planet` that lies away from the frequencies `besides`.

    `scan` weighs orbits that are drawn from `rng`.
    """
    frequency = 1 / planet.period.quantile((np.arange(_SHAPES) + rng.random(_SHAPES)) / _SHAPES)
    trials = scan(frequency, rng.random(_SHAPES), draw_eccentricities(planet, rng.random(_SHAPES)))
    log_weights = _log_marginal(scan, planet, trials, rng)
    log_weights[(np.abs(frequency[:, None] - besides) * scan.baseline < 0.7).any(axis=1)] = -np.inf
    total = float(log_sum_exp(log_weights))
    if not np.isfinite(total):
        return NO_EVIDENCE
    # The other planets and the noise are marginalised only roughly here.
    return Evidence(total - math.log(_SHAPES), math.hypot(0.3, float(np.linalg.norm(np.exp(log_weights - total)))))


def _log_marginal(scan: Scanner, planet: Planet, trials: Trials, rng: np.random.Generator) -> np.ndarray:
    """Importance weights for K cos ω and K sin ω drawn from their normal equations."""
    first, second = rng.standard_normal((2, len(trials.gain))) * np.sqrt(trials.noise)
    second *= np.sqrt(trials.cc / trials.determinant)
    k = np.hypot(trials.k_cos + first / np.sqrt(trials.cc) - second * trials.cs / trials.cc, trials.k_sin + second)
    unridged = np.minimum(0.5 * scan.ridge * k**2 / trials.noise, 3.0)
    return trials.gain + unridged + planet.k.log_density(k) + np.log(trials.noise / k / np.sqrt(trials.determinant))


def _spiky_shapes(scan: Scanner, planet: Planet, deviation: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    low, high = frequency_range(planet)
    frequency = rng.uniform(low**0.25, high**0.25, _SHAPES) ** 4
    e = clip_e(planet, rng.uniform(0.4, SEARCH_E, _SHAPES))
    anchor = rng.choice(scan.family.time, _SHAPES, p=(deviation + 1e-9) / (deviation + 1e-9).sum())
    return np.stack([frequency, 0.2 * (1 - e) ** 1.5 * rng.standard_normal(_SHAPES) - anchor * frequency, e])
