"""Detached binaries, from their masses to their light curves and velocities."""

import math
from dataclasses import replace

import jax
import numpy as np

from emulate import eclipse
from emulate.eclipse.domain import LEARNED
from fit import InputError, Observations
from survey.simulation.exact_curve import depths
from survey.simulation.photometry import observe_light
from survey.simulation.population import EclipsingBinaries, Population
from survey.simulation.truth import PASSBAND, Component, Detached, SimulatedStar
from survey.simulation.velocities import draw_cadence, observe_binary

_TRIES = 2000
_MARGIN = 0.05  # left to the edge of the domain, where a fit would be flagged
_SUN = 5772.0
# Kelvin, and round values of the quadratic law's a and b for dwarfs in a red band.
_LIMB = np.array([(3300, 4000, 5000, 6000, 7000, 10_000, 15_000), (0.2, 0.38, 0.42, 0.3, 0.23, 0.17, 0.11)])
_LIMB = np.vstack([_LIMB, (0.42, 0.28, 0.2, 0.25, 0.28, 0.23, 0.2)])
_RADIATIVE = (6500, 8000)  # the envelope turns from convective to radiative between these
_margin = jax.jit(LEARNED.margin)


def draw_star(name: str, population: Population, rng: np.random.Generator) -> SimulatedStar:
    """An eclipsing binary, whose light curve is centred on the middle epoch of its spectra, taken or not."""
    among, cadence = population.eclipsing, draw_cadence(population, rng)
    middle = float(np.median(cadence.time))
    binary = _draw_binary(among, middle, rng)
    photometry, eclipses = observe_light(binary, among, middle, rng)
    if rng.random() >= among.velocity_share:
        none = np.zeros(0)
        alone = Observations.of_photometry(photometry)
        return SimulatedStar(name, alone, (binary.orbit,), none, none, none, eclipses=eclipses)
    double_lined = rng.random() < among.double_lined_share
    if not double_lined:
        population = replace(population, binaries=replace(population.binaries, exchanged=0.0))
    between = float(population.binaries.secondary_offset.quantile(rng.random()))
    star = observe_binary(name, population, cadence, (binary.orbit,), binary.q, between, rng)
    if not double_lined:
        star = replace(star, observations=star.observations.take(star.observations.component == 1), secondary=None)
    return replace(star, observations=star.observations.with_photometry(photometry), eclipses=eclipses)


def _draw_binary(among: EclipsingBinaries, middle: float, rng: np.random.Generator) -> Detached:
    priors = among.period, among.mass, among.q, among.e, among.third_light
    for _ in range(_TRIES):
        period, mass, q, e, third_light = (float(prior.quantile(rng.random())) for prior in priors)
        e = 0.0 if rng.random() < among.circular_share else e
        age = rng.random()  # as a share of the heavier star's life
        stars = _draw_component(mass, age, rng), _draw_component(mass * q, age * q**3, rng)
        t0, omega = middle + period * rng.uniform(-0.5, 0.5), rng.uniform(0, 2 * math.pi)
        binary = Detached(period, t0, e, omega, math.pi / 2, *stars, third_light)
        if not among.r_sum[0] <= binary.r_sum <= among.r_sum[1] or not _in_domain(binary):
            continue
        binary = binary._replace(incl=math.acos(rng.uniform(0, min(binary.r_sum / (1 - e), 1))))
        first, second = depths(binary)
        if second > first:
            binary = binary._replace(first=binary.second, second=binary.first, omega=(omega + math.pi) % (2 * math.pi))
        if max(first, second) >= among.min_depth and among.r_ratio[0] <= binary.r_ratio <= among.r_ratio[1]:
            return binary
    raise InputError(
        f"none of {_TRIES:,} eclipsing binaries with these periods and masses was detached and had r1 + r2 of "
        f"{among.r_sum[0]:g} to {among.r_sum[1]:g}, with an eclipse {among.min_depth:.1%} deep"
    )


def _draw_component(mass: float, age: float, rng: np.random.Generator) -> Component:
    """A dwarf that swells and cools with `age`, a share of its life. Light ones have had no time to."""
    swelling = 1 + (0.5 * age + 2 * age**5) * min(mass / 1.2, 1) ** 4
    radius = 0.92 * mass ** (0.9 if mass < 1 else 0.65) * swelling * rng.lognormal(0, 0.04)
    teff = max(_SUN * mass**0.68, 3350) * swelling**-0.4 * rng.lognormal(0, 0.03)
    a, b = (max(float(np.interp(teff, _LIMB[0], law)) + rng.normal(0, 0.04), 0.0) for law in _LIMB[1:])
    beta, albedo = (float(np.interp(teff, _RADIATIVE, ends)) for ends in ((0.32, 1), (0.6, 1)))
    return Component(mass, radius, teff, (a, b), beta, albedo)


def _in_domain(binary: Detached) -> bool:
    given = binary.keywords()
    shape = eclipse.Binary(*(given[name] for name in eclipse.Binary._fields))
    return bool(_margin(shape, eclipse.passband(PASSBAND)) >= _MARGIN)
