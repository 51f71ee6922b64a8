"""Synthetic curves. They need no solver: choose the eccentric anomaly, and both phase and true anomaly follow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Curves(NamedTuple):
    """Points on the first half of some orbits; the second half is its mirror image."""

    e: NDArray  # (orbits,)
    phase: NDArray  # (points, orbits), in turns
    true_anomaly: NDArray  # (points, orbits), in radians


def curves_at(e: NDArray, angles: NDArray) -> Curves:
    """Curves of eccentricities `e`, sampled at `angles` in [0, π], of shape (points, 1) or (points, orbits).

    Each angle is used twice: as an eccentric anomaly, which covers the slow part of the orbit, and as a true anomaly,
    which crowds points into periastron.
    """
    g = np.sqrt((1 - e) / (1 + e))
    sine, cosine = np.sin(angles / 2), np.cos(angles / 2)
    E = np.concatenate([angles + np.zeros_like(e), 2 * np.arctan2(g * sine, cosine)])
    return Curves(e, (E - e * np.sin(E)) / (2 * np.pi), 2 * np.arctan2(np.sin(E / 2), g * np.cos(E / 2)))


def eccentricities_at(fractions: NDArray, max_eccentricity: float) -> NDArray:
    """Map `fractions` in [0, 1] onto [0, `max_eccentricity`] evenly in artanh e, so sharp curves get their share."""
    return np.minimum(np.tanh(fractions * np.arctanh(max_eccentricity)), max_eccentricity)


def random_curves(rng: np.random.Generator, orbits: int, points: int, max_eccentricity: float) -> Curves:
    """A stratified sample from `rng`, of `orbits` curves up to `max_eccentricity` with `points` on each.

    It is denser towards the ends of the domain, where a fit is least constrained.
    """
    fractions = np.sin(np.pi / 2 * (np.arange(orbits) + rng.random(orbits)) / orbits) ** 2
    fractions[[0, -1]] = 0, 1
    strata = points // 2
    angles = np.pi * (np.arange(strata)[:, None] + rng.random((strata, orbits))) / strata
    return curves_at(eccentricities_at(fractions, max_eccentricity), angles)
