"""One star, start to finish: model → search → sample → summary."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import emulate
from emulate import EXACT
from fit.errors import InputError
from fit.model.family import ModelFamily, as_fitted
from fit.model.signals.base import Signal
from fit.model.star_priors import resolve_priors
from fit.model.term import Term
from fit.planet_count import with_room_for_signals
from fit.result import StarFit
from fit.sample.routes import Inference, infer
from fit.settings import Settings, StarFacts
from fit.spec.observations import Observations
from fit.summary.exact_check import forward_model, note_fault
from fit.summary.star import check_of, summarise

if TYPE_CHECKING:
    from emulate.eclipse import EclipseEmulator


def fit_star(
    observations: Observations,
    settings: Settings | None = None,
    *,
    name: str = "star",
    facts: StarFacts | None = None,
    emulator: "emulate.Emulator | None" = None,
    parts: Sequence[Signal | Term] = (),
    light_emulator: "EclipseEmulator | None" = None,
    weigh_exactly: bool = False,
) -> StarFit:
    """The posterior of one star's orbits, with no guess needed.

    The result depends on the arguments and on nothing else. Raises InputError for what cannot be fitted.

    Args:
        observations: The star's velocities; its light curve or its astrometry; or velocities with either.
        settings: What is asked. By default, a blind search.
        name: The star's. With the seed, it decides the random numbers.
        facts: Its mass, parallax, known planets and temperatures.
        emulator: By default, the shipped one.
        parts: Signals, or terms for other data, that every model includes.
        light_emulator: That of light curves. By default, the shipped one.
        weigh_exactly: Sample an eclipsing binary on the emulator, and let the exact model weigh the draws in any case.
    """
    started, settings, facts = time.perf_counter(), (settings or Settings()).for_star(name), facts or StarFacts()

    def of_velocities() -> StarFit:
        alone = observations.with_photometry(None)
        return with_room_for_signals(lambda own: _fit_velocities(name, alone, own, facts, emulator, parts), settings)

    if observations.photometry is None and observations.astrometry is None:
        fit = of_velocities()
    elif parts:
        raise InputError("a star with a light curve or astrometry cannot have parts of your own")
    elif observations.astrometry is not None:
        fit = _fit_astrometry(name, observations, settings, facts, emulator)
    else:
        from fit.eclipse.fallback import fit_light_curve  # most stars need not wait for it to load

        rng = star_rng(settings.seed + weigh_exactly, name)
        fit = fit_light_curve(name, observations, settings, facts, light_emulator, rng, weigh_exactly, of_velocities)
    fit.summary["seconds"] = time.perf_counter() - started
    return fit


def _fit_velocities(
    name: str,
    observations: Observations,
    settings: Settings,
    facts: StarFacts,
    emulator: "emulate.Emulator | None",
    parts: Sequence[Signal | Term],
) -> StarFit:
    family, fault = star_models(observations, settings, facts, emulator, parts)
    inference, rng = _infer(family, name)
    if not (check := check_of(inference)).passed:
        fault = check.describe("single precision" if family.forward is EXACT else "the emulator")
        if settings.model != "emulator":
            inference, rng = _infer(replace(family, likelihood=family.likelihood.exact(), double=True), name)
    return note_fault(summarise(name, inference, facts, rng), fault, settings)


def _fit_astrometry(
    name: str, observations: Observations, settings: Settings, facts: StarFacts, emulator: "emulate.Emulator | None"
) -> StarFit:
    from fit.astrometry.alone import fit_positions  # most stars need not wait for these to load
    from fit.astrometry.joint.pipeline import fit_jointly, useful_velocities

    observations, rng = useful_velocities(observations), partial(star_rng, settings.seed, name)
    if not len(observations):
        return fit_positions(name, observations, settings, facts, emulator, rng)
    models = partial(star_models, facts=facts, emulator=emulator, parts=())
    return with_room_for_signals(lambda own: fit_jointly(name, observations, own, facts, models, rng), settings)


def star_models(
    observations: Observations,
    settings: Settings,
    facts: StarFacts | None,
    emulator: "emulate.Emulator | None",
    parts: Sequence[Signal | Term],
) -> tuple[ModelFamily, str | None]:
    """The models to search, and what is wrong with the emulator, if anything.

    `observations`, `settings`, `facts`, `emulator` and `parts` are as for `fit_star`.
    """
    observations = as_fitted(observations, settings)
    priors = resolve_priors(observations, settings, facts or StarFacts())
    forward, fault = forward_model(settings, max(planet.e.high for planet in (*priors.known, priors.blind)), emulator)
    family = ModelFamily.of(observations, settings, priors, forward, parts).as_asked()
    return replace(family, likelihood=family.likelihood.exact()) if forward is EXACT else family, fault


def star_rng(seed: int, name: str) -> np.random.Generator:
    """The random numbers of the star of this `name`, which depend on `seed` and on no other star."""
    return np.random.default_rng([seed, *hashlib.sha256(name.encode(errors="surrogatepass")).digest()])


def _infer(family: ModelFamily, name: str) -> tuple[Inference, np.random.Generator]:
    rng = star_rng(family.settings.seed, name)
    return infer(family, rng), rng
