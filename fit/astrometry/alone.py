"""A star that has positions and no velocities, start to finish."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

import emulate
from emulate import EXACT
from fit.astrometry.choice import choose_for_gaia
from fit.astrometry.imaged import draw_imaged
from fit.astrometry.posterior import SkyStar
from fit.astrometry.summary import summarise
from fit.errors import InputError
from fit.result import StarFit
from fit.settings import Settings, StarFacts
from fit.spec.observations import Observations
from fit.spec.prior_groups import PlanetPriors
from fit.summary.exact_check import checked_fit, forward_model


def fit_positions(
    name: str,
    observations: Observations,
    settings: Settings,
    facts: StarFacts,
    emulator: "emulate.Emulator | None",
    rng: Callable[[], np.random.Generator],
) -> StarFit:
    """`fit_star` for `observations` of astrometry alone, with its `name`, `settings`, `facts` and `emulator`.

    `rng` gives the star's random numbers from their start.
    """
    assert observations.astrometry is not None
    known = _described(settings, facts)
    asked = SkyStar.of(observations.astrometry, settings, facts, known or PlanetPriors())
    fewest = int(known is not None) if settings.planets is None else settings.planets
    most = max(min(settings.max_planets, 1), fewest) if settings.planets is None else fewest
    if fewest > 1 or (asked.priors.imaged and not most):
        raise InputError(f"positions with no velocities give one orbit, and {fewest} are asked for")

    forward, fault = forward_model(settings, asked.priors.orbit.e.high, emulator)

    def fitted(exact: bool) -> StarFit:
        star, random = replace(asked, forward=EXACT if exact else forward), rng()
        if star.priors.imaged:
            return summarise(name, observations, *draw_imaged(star, random), None, random)
        choice = choose_for_gaia(star, fewest, most, random)
        return summarise(name, observations, star, choice.draws(random), choice, random)

    return checked_fit(fitted, fault, settings)


def _described(settings: Settings, facts: StarFacts) -> PlanetPriors | None:
    known = (*settings.planet, *facts.planets)
    if len(known) > 1:
        raise InputError(f"positions with no velocities give one orbit, and {len(known)} are described")
    if unused := [name for planet in known for name in planet.to_dict() if name not in ("period", "e")]:
        raise InputError(f"with no velocities a known orbit may have priors on period and e, but not on {unused[0]}")
    return known[0] if known else None
