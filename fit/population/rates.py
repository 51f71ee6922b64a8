"""Occurrence rates: a Poisson process whose density is constant within each bin (Foreman-Mackey et al. 2014)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fit.population.planets import Counted

FEWEST_STARS = 2.0  # effective ones: with fewer, a bin's rate would be its prior's
DRAWS = 4000
_JEFFREYS, _WARM_UP = 0.5, 100


class Rates(NamedTuple):
    draws: np.ndarray  # (draw, bin): planets for each star; NaN in a bin that the survey cannot see
    members: np.ndarray  # (planet, bin): the probability that it is there, and counts


def occurrence_rates(
    planets: Sequence[Counted], effective_stars: np.ndarray, areas: np.ndarray, rng: np.random.Generator
) -> Rates:
    """Of `planets`, in bins with these `effective_stars` and `areas`, by Gibbs sampling with `rng`.

    Given the rates, each planet takes a bin by its reweighted draws. Given those, each rate has a gamma distribution.
    """
    usable, count = effective_stars >= FEWEST_STARS, len(areas)
    shares = np.array([planet.share(usable) for planet in planets])
    likelihood = np.reshape([planet.by_bin(count) for planet in planets], (-1, count)) * usable / areas
    stars, draws = np.where(usable, effective_stars, 1.0), np.zeros((DRAWS, count))
    rate, members = areas, np.zeros(likelihood.shape)
    for sweep in range(-_WARM_UP, DRAWS):
        weights = likelihood * rate
        weights *= (shares / (weights.sum(axis=1) + 1e-300))[:, None]
        # A planet whose number falls beyond its share lands past the last bin.
        places = (weights.cumsum(axis=1) < rng.random((len(shares), 1))).sum(axis=1)
        rate = rng.gamma(_JEFFREYS + np.bincount(places, minlength=count + 1)[:count]) / stars
        if sweep >= 0:
            draws[sweep] = rate
            members += weights / DRAWS
    return Rates(np.where(usable, draws, np.nan), members)
