"""Searching over an orbit's frequency, phase and eccentricity, for any data whose other terms are linear."""

from functools import lru_cache
from typing import Protocol

import numpy as np

from fit.model.star_priors import Planet

LONG_PERIODS = 48
SEARCH_E = 0.96
_OVERSAMPLING = 4
_MAX_GRID = 2_000_000


class Scan(Protocol):
    baseline: float
    taper: float  # of the prior on the period: see `Terms`

    def gain(self, frequency: np.ndarray, anomaly: np.ndarray, e: np.ndarray) -> np.ndarray:
        """In ln L, with the noise level free, for orbits of each `frequency`, `anomaly` and `e`."""


@lru_cache(maxsize=64)
def frequency_range(planet: Planet) -> tuple[float, float]:
    """All but the far tails of the prior of `planet`."""
    shortest, longest = planet.period.quantile(np.array([1e-6, 1 - 1e-6]))
    return 1 / longest, 1 / max(shortest, 0.01)


def frequency_grid(planet: Planet, baseline: float) -> np.ndarray:
    """For `planet` over this `baseline`: even after the first LONG_PERIODS points, where that would be too coarse."""
    low, high = frequency_range(planet)
    even = np.linspace(low, high, int(np.clip(_OVERSAMPLING * (high - low) * baseline, 16, _MAX_GRID)))[8:]
    return np.concatenate([np.geomspace(low, even[0], LONG_PERIODS, endpoint=False), even])


def score_shapes(scan: Scan, shapes: np.ndarray) -> np.ndarray:
    """The gain of `scan` at `shapes`, less rough Occam factors for short periods and narrow periastra."""
    frequency, _, e = shapes
    return scan.gain(*shapes) + log_target(scan, frequency) + 3 * np.log1p(-e)


def log_target(scan: Scan, frequency: np.ndarray) -> np.ndarray:
    """Roughly the prior probability of a peak at each `frequency` of `scan`."""
    return -np.log((1 + frequency * scan.baseline) * (1 + scan.taper * frequency**2))


def polish(scan: Scan, planet: Planet, seeds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A search by `rng` around each of `seeds` (3, seed): first over all shapes of `planet`, then ever closer."""
    count = seeds.shape[1]
    for scale, tries in ((None, 128), (1.0, 48), (0.4, 48), (0.15, 32)):
        frequency, anomaly, e = seeds[:, :, None]
        noise = rng.standard_normal((3, count, tries))
        resolution = np.minimum(1 / scan.baseline, frequency)
        if scale is None:
            tried = [frequency + 0.2 * resolution * noise[0], *rng.random((2, count, tries))]
            tried[2] *= 0.9
        else:
            width = scale * 0.3 * (1 - e) ** 1.5
            spread = np.exp(0.4 * scale * noise[2])
            tried = [frequency + width * resolution * noise[0], anomaly + width * noise[1], 1 - (1 - e) * spread]
        shapes = np.stack(tried)
        shapes[:, :, 0] = seeds
        shapes[0], shapes[2] = np.clip(shapes[0], *frequency_range(planet)), clip_e(planet, shapes[2])
        best = score_shapes(scan, shapes.reshape(3, -1)).reshape(count, tries).argmax(axis=1)
        seeds = shapes[:, np.arange(count), best]
    return seeds


def clip_e(planet: Planet, e: np.ndarray) -> np.ndarray:
    return np.clip(np.minimum(e, SEARCH_E), planet.e.low, planet.e.high)


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` highest `scores`, in any order."""
    if count >= len(scores):
        return np.arange(len(scores))
    if len(scores) > max(16 * count, 4096):  # a sample shows a level that few more than enough of them reach
        pool = np.flatnonzero(scores >= np.sort(scores[::13])[-(count // 7 + 8)])
        if len(pool) > count:
            return pool[np.argpartition(-scores[pool], count)[:count]]
    return np.argpartition(-scores, count)[:count]


def separate_best(frequency: np.ndarray, score: np.ndarray, baseline: float, most: int) -> np.ndarray:
    """The indices of the highest scores, no two on the same peak."""
    pool = highest(score, 2000)
    pool = pool[np.argsort(-score[pool], kind="stable")]
    chosen: list[int] = []
    while len(pool) and len(chosen) < most:
        chosen.append(pool[0])
        pool = pool[np.abs(frequency[pool] - frequency[pool[0]]) > min(0.6 / baseline, 0.4 * frequency[pool[0]])]
    return np.array(chosen)
