"""The teeth of a comb that hold its probability.

Where few points are very precise, thousands of periods fit nearly and a few fit far better. Tempering cannot tell them
apart until it has lost most of them, so it is told beforehand where to draw. This only has to be near.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fit.model.parameters import Orbits
from fit.model.star_priors import Planet
from fit.sample.sparse.climbing import Climbed, Climber
from fit.search.shapes import highest
from fit.stats.mixture import log_sum_exp

STARTS = 49_152
_CLIMBS = ((STARTS, 3), (12_288, 4), (2048, 8))  # how many of the best go on, and for how many steps
_REPEATED = 30.0  # what a start loses in log probability, if a better one has reached its tooth
_SAME_CYCLES, _SAME_E = 0.3, 0.15


class Readings(NamedTuple):
    """Several ways to read one star's velocities, along the last axis."""

    velocity: np.ndarray  # (epoch, reading)
    weights: np.ndarray
    log_probability: np.ndarray  # (reading,): all that does not depend on the orbit


class Teeth(NamedTuple):
    peaks: Climbed
    log_mass: np.ndarray  # up to a constant
    reading: np.ndarray

    @classmethod
    def climbed(
        cls,
        climb: Climber,
        planet: Planet,
        cells: Callable[[np.ndarray], np.ndarray],
        readings: Readings,
        starts: tuple[np.ndarray, np.ndarray],
    ) -> "Teeth":
        """Those that `climb` reaches under the priors of `planet`, with `cells` to tell frequencies apart.

        `starts` are STARTS shapes, and the number of each one's among the `readings`.
        """
        (shapes, index), score = starts, np.zeros(STARTS)
        for count, steps in _CLIMBS:
            if count < len(index):
                shapes, index = shapes[:, kept := highest(score, count)], index[kept]
            peaks = climb(shapes, readings.velocity[:, index], readings.weights[:, index], steps)
            score = readings.log_probability[index] + _log_mass(planet, peaks)
            order, repeated = np.argsort(-score), np.ones(len(score), dtype=bool)
            places = (2 * cells(peaks.frequency) + (peaks.e > 0))[order]
            repeated[order[np.unique(places, return_index=True)[1]]] = False
            shapes, score = np.stack(peaks[:3]), score - _REPEATED * repeated
        return cls(peaks, score, index)

    def share_away_from(self, orbits: Orbits, baseline: float) -> float:
        """Of their probability, given the `baseline`. An arc's peak is a ridge, and is never at any of `orbits`."""
        cycles = self.peaks.frequency * baseline
        near = (np.abs(cycles - orbits.frequency.T * baseline) < _SAME_CYCLES) & (cycles > 1)
        near &= np.abs(self.peaks.e - orbits.e.T) < _SAME_E
        return float(np.exp(self.log_mass - log_sum_exp(self.log_mass)) @ ~near.any(axis=0))


def _log_mass(planet: Planet, peaks: Climbed) -> np.ndarray:
    """Laplace's, up to a constant, under the priors of `planet`."""
    k = np.hypot(peaks.k_cos, peaks.k_sin)
    with np.errstate(all="ignore"):
        eccentric = np.log(2 * np.pi * planet.p_eccentric) + planet.e.log_density(peaks.e)
        shape = np.where(peaks.e > 0, eccentric, np.log(1 - planet.p_eccentric + (planet.e.high == 0)))
        period = planet.period.log_density(1 / peaks.frequency) - 2 * np.log(peaks.frequency)
        total = peaks.log_height + peaks.log_volume + shape + period + planet.k.log_density(k) - np.log(k)
    return np.where(np.isfinite(total), total, -1e100)
