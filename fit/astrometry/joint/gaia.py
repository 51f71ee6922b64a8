"""Velocities with Gaia's positions. Each is searched alone, and what either finds is tried on both."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fit.astrometry.choice import Choice
from fit.astrometry.geometry import projected_axis, total_mass
from fit.astrometry.joint.family import Joint, JointFamily, beside_positions
from fit.astrometry.joint.starts import found_by_velocities, oriented, with_orbit_in
from fit.astrometry.joint.terms import Reflex
from fit.astrometry.posterior import complete_on_host
from fit.astrometry.projections import STAR_TERMS
from fit.errors import InputError
from fit.model.family import ModelFamily
from fit.model.parameters import TURN, Orbits, Parameters, join
from fit.model.signals.keplerian import Keplerians
from fit.sample.routes import Inference, sample_from_modes, sample_from_the_prior
from fit.search.census import side_by_side
from fit.search.greedy import try_starts
from fit.search.record import DETECTION_ODDS, SearchResult
from fit.summary.flags import Finding, Flag
from fit.summary.masses import minimum_mass

_SHINES = 0.06  # suns: a lighter companion adds no light that matters
_HINTED = -1.0  # the log odds of an orbit in the positions, from which the velocities may confirm it
_LEAST_PARALLAX = 0.02  # mas
_FAINTEST = 20.0  # the most that K may exceed that of a dark companion, by default
_DIMMED = 1.3, 4.0  # the star's orbit over the photocentre's, for starts

logger = logging.getLogger(__name__)


class _Tried(NamedTuple):
    family: JointFamily
    search: SearchResult
    planets: int
    unlikely: bool  # whether it has a companion shine that seems too light for a star

    @property
    def score(self) -> float:
        accelerated = bool(self.family.term.positions.used[-1])
        return self.search.standing(self.planets) - (accelerated + self.unlikely) * math.log(DETECTION_ODDS)


def infer_with_gaia(velocities: Inference, choice: Choice, rng: np.random.Generator) -> Joint | None:
    """From what `velocities` and the `choice` of the positions found alone. None if they share no orbit.

    `rng` makes every choice.
    """
    hinted, planets = choice.log_odds() > _HINTED, velocities.key.planets
    if not (hinted or planets):
        return None
    logger.info("fitting the velocities and the positions together")
    own, alone = found_by_velocities(velocities), velocities.search.family
    fastest = _FAINTEST * float(_orbits_on_the_sky(alone, choice)[0].k.max()) if hinted else 0.0
    velocities = replace(
        velocities, search=replace(velocities.search, family=beside_positions(alone, choice.star, fastest))
    )
    if velocities.sampler == "smc" and planets and not choice.chosen.planets:
        return _from_the_prior(velocities, choice, own, rng)

    tried = [
        _Tried(family, search, starts.planets, unlikely)
        for starts, luminous, unlikely in _hypotheses(velocities.search.family, own, choice, hinted)
        for accelerated in _accelerations(choice, starts.planets, planets)
        for family in [_family(velocities, choice, starts.planets, accelerated, luminous)]
        if (search := _searched(SearchResult(family), family, starts, velocities, rng)).modes
    ]
    if not tried:
        raise InputError("no orbits fit the velocities and the positions together: check that they are of one star")
    best = max(tried, key=lambda each: each.score)
    if not best.planets:
        return None
    inference = sample_from_modes(best.search, best.planets, rng)
    search = velocities.search
    if choice.chosen.planets or best.planets != planets:  # the velocities' own odds no longer hold
        others = [each for each in tried if each.planets != best.planets]
        rivals = [max(others, key=lambda each: each.score).search] if others else []
        search = replace(side_by_side(rivals, inference.search), family=best.family.without_positions())
    elif inference.key not in search.keys:
        search = replace(inference.search, family=best.family.without_positions())
    return Joint(best.family, replace(inference, search=search), tuple(_doubts(best, inference, choice)))


def _hypotheses(
    family: ModelFamily, own: Parameters, choice: Choice, hinted: bool
) -> Iterator[tuple[Parameters, int | None, bool]]:
    """Starts with as many planets as the velocities have, and with one more.

    Each comes with any slot that shines, and whether that is unlikely: a pair of stars, face on, that seems light.
    """
    planets, base, fresh = own.planets, own.take([0]), True
    sets: list[tuple[Parameters, ...]] = [(own, own)]
    if hinted:
        orbits, dimmed = _orbits_on_the_sky(family, choice)
        frequency = float(orbits.frequency[0, 0])
        if planets:
            slot = int(np.abs(np.log(base.orbits.frequency[:, 0] / frequency)).argmin())
            fresh = abs(float(base.orbits.frequency[slot, 0]) - frequency) * choice.star.baseline > 0.5
            slots = range(planets) if fresh else [slot]
            priors = [planet.period for planet in family.priors.planets(planets)]
            allowed = [n for n in slots if priors[n].low < 1 / frequency < priors[n].high]
            sets = [
                tuple(join([own, *(with_orbit_in(base, each, n, True) for n in allowed)]) for each in (orbits, dimmed))
            ]
        settings = family.settings
        if fresh and settings.planets is None and planets < settings.max_planets:
            sets.append(tuple(with_orbit_in(base, each, planets, False) for each in (orbits, dimmed)))
    for dark, luminous in sets:
        yield dark, None, False
        if (heavy := _heaviest(choice, dark)) is not None:
            yield luminous, heavy, False
        elif choice.chosen.planets and dark.planets:
            yield luminous, _slot_on_the_sky(choice, dark), True


def _orbits_on_the_sky(family: ModelFamily, choice: Choice) -> tuple[Orbits, Orbits]:
    """The positions' best, at both nodes, as the velocities would show them: with a dark companion, and a bright."""
    found = choice.solutions[choice.best(1)]
    peaks = found.peaks.take(slice(2))
    completed, (frequency, anomaly, e, *_) = complete_on_host(found.posterior.model, peaks), peaks.orbits
    assert completed.orbit is not None
    parallax = np.maximum(completed.star[STAR_TERMS.index("parallax")], _LEAST_PARALLAX)
    k = completed.orbit.axis / parallax * np.sqrt(1 - completed.orbit.cos_incl**2) / projected_axis(peaks.orbits)
    omega = completed.orbit.node_and_longitude()[1] - TURN * anomaly
    later = anomaly + frequency * (family.priors.reference_time - choice.star.reference_time)

    def scaled(*factors: float) -> Orbits:
        each = [
            (frequency, later, e, sign * by * k * np.cos(omega), sign * by * k * np.sin(omega))
            for by in factors
            for sign in (1, -1)
        ]
        return Orbits(*np.concatenate(np.array(each), axis=2))

    return scaled(1), scaled(*_DIMMED)


def _heaviest(choice: Choice, starts: Parameters) -> int | None:
    """The slot of the heaviest companion among `starts`, if that may shine."""
    if not starts.planets:
        return None
    orbits, prior = starts.orbits, choice.star.priors.mass
    star = float(prior.quantile(0.5)) if prior else 1.0
    least = minimum_mass(total_mass(orbits.k * projected_axis(orbits), orbits.frequency), star).max(axis=1)
    if choice.chosen.planets and least.max() <= _SHINES:  # it may be a star that is nearly face on
        found = choice.solutions[choice.chosen]
        best = complete_on_host(found.posterior.model, found.peaks.take([0]))
        assert best.orbit is not None
        frequency, parallax = found.peaks.orbits.frequency[0, 0], best.star[STAR_TERMS.index("parallax")]
        mass = minimum_mass(total_mass(best.orbit.axis / np.maximum(parallax, _LEAST_PARALLAX), frequency), star)
        least[_slot_on_the_sky(choice, starts)] = mass[0]
    return int(least.argmax()) if least.max() > _SHINES else None


def _slot_on_the_sky(choice: Choice, starts: Parameters) -> int:
    frequency = choice.solutions[choice.chosen].peaks.orbits.frequency[0, 0]
    return int(np.abs(starts.orbits.frequency - frequency).min(axis=1).argmin())


def _accelerations(choice: Choice, planets: int, found: int) -> set[bool]:
    """Those worth trying with so many `planets`, where the velocities `found` so many."""
    if not planets or choice.star.settings.trend == "no":
        return {choice.best(0).trend}
    # An orbit of the positions that the model lacks, or a long one of the velocities, may stand in for it.
    lacking = choice.best(0).trend and planets == found and (not choice.chosen.planets or choice.is_arc(choice.chosen))
    return {False, choice.chosen.trend or bool(lacking)}


def _family(
    velocities: Inference, choice: Choice, planets: int, accelerated: bool, luminous: int | None
) -> JointFamily:
    found, family = choice.solutions[choice.chosen if planets else choice.best(0)], velocities.search.family
    star = replace(choice.star, reference_time=family.priors.reference_time)
    parallax = complete_on_host(found.posterior.model, found.peaks.take([0])).star[STAR_TERMS.index("parallax"), 0]
    term = Reflex(
        star.positions(found.posterior.scatter, accelerated), Keplerians(family.forward), np.asarray(parallax)
    )
    return JointFamily.of_both(family, star, term, luminous)


def _searched(
    search: SearchResult, family: JointFamily, starts: Parameters, velocities: Inference, rng: np.random.Generator
) -> SearchResult:
    alone, planets = velocities.search, velocities.key.planets
    guide = alone.best(planets if alone.has_modes(planets) else 0).best
    return try_starts(search, oriented(family, starts), guide, velocities.key.trend, rng, [])


def _from_the_prior(velocities: Inference, choice: Choice, own: Parameters, rng: np.random.Generator) -> Joint:
    """The velocities allow many orbits, and the positions show none but may rule some out."""
    family = _family(velocities, choice, 1, choice.chosen.trend, _heaviest(choice, own))
    search = _searched(SearchResult(family), family, velocities.search.best(0).parameters, velocities, rng)
    inference = sample_from_the_prior(_searched(search, family, own, velocities, rng), velocities.route, rng)
    return Joint(family, replace(inference, search=replace(inference.search, family=family.without_positions())))


def _doubts(best: _Tried, inference: Inference, choice: Choice) -> Iterator[Finding]:
    if (slot := best.family.luminous) is not None:
        share = float(np.median(inference.draws.parameters["photocentre_share"][slot]))
        period = 1 / float(np.median(inference.draws.parameters.orbits.frequency[slot]))
        yield Finding(
            Flag.LUMINOUS_COMPANION, f"the light follows only {share:.0%} of the star's orbit of {period:.4g} d"
        )
    if not choice.chosen.planets:
        return
    fitted = np.median(inference.draws.parameters.orbits.frequency, axis=1)
    first = 1 / float(choice.solutions[choice.chosen].peaks.orbits.frequency[0, 0])
    for flag, shown in (Flag.COMPETING_PERIOD, first), (Flag.PLANET_LIMIT, choice.further):
        if shown and np.abs(fitted - 1 / shown).min() * choice.star.baseline > 1:
            yield Finding(flag, f"the positions alone show a signal near {shown:.4g} d, which is not in the model")
