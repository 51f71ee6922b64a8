"""Drawing each kind of star from a population."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fit import InputError
from survey.simulation import velocities
from survey.simulation.population import Population
from survey.simulation.truth import SimulatedStar


def simulate(stars: int, population: Population | None = None, seed: int = 0) -> Iterator[SimulatedStar]:
    """Draw stars one at a time. The nth star of a seed is the same however many are drawn.

    Args:
        stars: How many to draw.
        population: What they are drawn from.
        seed: The random seed.
    """
    if stars < 1 or seed < 0:
        raise InputError(f"stars must be at least 1 and the seed at least 0, not {stars} and {seed}")
    population = population or Population()
    return (_draw_star(f"sim{n:06d}", population, np.random.default_rng([seed, n])) for n in range(1, stars + 1))


def _draw_star(name: str, population: Population, rng: np.random.Generator) -> SimulatedStar:
    from survey.simulation import gaia, imaged  # they load SciPy, which `rvemu simulate --help` need not wait for

    shares = population.eclipsing.share, population.gaia.share, population.imaged.share
    kind = int(np.searchsorted(np.cumsum(shares), rng.random(), side="right")) if any(shares) else len(shares)
    star = (_draw_eclipsing, gaia.draw_star, imaged.draw_star, velocities.draw_star)[kind](name, population, rng)
    binaries, eclipsing, astrometric = population.binaries.share > 0, shares[0] > 0, any(shares[1:])
    return replace(star, among_binaries=binaries, among_eclipsing=eclipsing, among_astrometric=astrometric)


def _draw_eclipsing(name: str, population: Population, rng: np.random.Generator) -> SimulatedStar:
    from survey.simulation import eclipsing  # starts JAX

    return eclipsing.draw_star(name, population, rng)
