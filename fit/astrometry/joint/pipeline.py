"""A star that has positions and velocities, start to finish."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fit.astrometry.choice import choose_for_gaia
from fit.astrometry.joint.gaia import infer_with_gaia
from fit.astrometry.joint.imaged import infer_with_images
from fit.astrometry.joint.summary import summarise_apart, summarise_jointly
from fit.astrometry.posterior import SkyStar
from fit.errors import InputError
from fit.model.family import ModelFamily
from fit.result import StarFit
from fit.sample.routes import infer
from fit.settings import Settings, StarFacts
from fit.spec.astrometry import Astrometry
from fit.spec.observations import MIN_EPOCHS, Observations
from fit.spec.prior_groups import PlanetPriors
from fit.summary.exact_check import checked_fit


def useful_velocities(observations: Observations) -> Observations:
    """`observations`, without velocities that are too few to fit. Raises InputError for what cannot be fitted."""
    if 0 < observations.epochs < MIN_EPOCHS and observations.astrometry and not observations.photometry:
        warnings.warn(f"fewer than {MIN_EPOCHS} velocities say nothing of an orbit, and are left out", stacklevel=2)
        observations = Observations.of_astrometry(observations.astrometry)
    observations.require_fittable()
    if observations.double_lined:
        raise InputError("a double-lined binary cannot be fitted with astrometry: give one star's velocities")
    if len(observations) and observations.unit != "m/s":
        raise InputError(
            "velocities need a unit to be fitted with astrometry: name it in their heading, or give --rv-unit"
        )
    return observations


def fit_jointly(
    name: str,
    observations: Observations,
    settings: Settings,
    facts: StarFacts,
    models: Callable[[Observations, Settings], tuple[ModelFamily, str | None]],
    rng: Callable[[], np.random.Generator],
) -> StarFit:
    """`fit_star` for `observations` of both, with its `name`, `settings` and `facts`.

    `models` is `star_models`, and `rng` gives the star's random numbers from their start.
    """
    astrometry = observations.astrometry
    assert astrometry is not None
    asked = SkyStar.of(astrometry, _for_positions(settings, astrometry), facts, PlanetPriors())
    if asked.priors.imaged and settings.planets == 0:
        raise InputError("an imaged companion counts as a planet does, so planets cannot be 0")
    if facts.mass is None and (mass := settings.priors.star_mass):
        low, middle, high = mass.quantile(np.array([0.1587, 0.5, 0.8413])).tolist()
        facts = replace(facts, mass=middle, mass_error=(high - low) / 2)
    family, fault = models(observations.with_astrometry(None), _for_velocities(settings, observations))

    def fitted(exact: bool) -> StarFit:
        own, random = replace(family, likelihood=family.likelihood.exact(), double=True) if exact else family, rng()
        star = replace(asked, forward=own.forward)
        if star.priors.imaged:
            return summarise_jointly(name, infer_with_images(own, star, random), facts, random)
        velocities, choice = infer(own, random), choose_for_gaia(star, 0, 1, random)
        if joint := infer_with_gaia(velocities, choice, random):
            return summarise_jointly(name, joint, facts, random)
        return summarise_apart(name, velocities, choice, facts, random)

    fit = checked_fit(fitted, fault, settings)
    assert fit.observations is not None
    fit.observations = fit.observations.with_astrometry(astrometry)
    return fit


def _for_positions(settings: Settings, astrometry: Astrometry) -> Settings:
    """A trend that is asked for is the velocities'. The planets' periods do not bind an imaged companion."""
    settings = replace(settings, trend="no" if settings.trend == "no" else "auto")
    if astrometry.kind != "relative":
        return settings
    return replace(settings, min_period=None, max_period=None, priors=replace(settings.priors, period=None))


def _for_velocities(settings: Settings, observations: Observations) -> Settings:
    """They must allow any orbit that Gaia could show."""
    assert observations.astrometry is not None
    if observations.astrometry.kind == "relative" or settings.max_period or settings.priors.period:
        return settings
    return replace(settings, max_period=10 * max(observations.baseline, observations.astrometry.baseline))
