"""Stars as Gaia measures them: along its scans, on nine CCDs a transit."""

import math
from dataclasses import replace

import numpy as np

from fit import GaiaAstrometry, StarFacts
from fit.summary.masses import minimum_mass, semi_major_axis
from survey.simulation import scanning
from survey.simulation.population import Population
from survey.simulation.sky_orbits import draw, draw_known, draw_orbit, offsets
from survey.simulation.sky_population import GaiaStars
from survey.simulation.truth import Companion, Motion, Orbit, SimulatedStar, Sky
from survey.simulation.velocities import YEAR, observe_with_positions

_EPOCH = 2_457_936.875  # J2017.5
_CCD_TIMES = np.arange(-4, 5) * 4.85 / 86400  # days from the middle of a transit
# G, and round values of one CCD's error along the scan, in mas.
_ERRORS = np.array(
    [(3, 6, 9, 13, 14, 15, 16, 17, 18, 19, 21), (1, 0.25, 0.14, 0.14, 0.17, 0.25, 0.4, 0.7, 1.2, 2.3, 10)]
)
_ERROR_SPREAD = 0.25  # among CCDs, in the logarithm


def draw_star(name: str, population: Population, rng: np.random.Generator) -> SimulatedStar:
    among = population.gaia
    ra, dec = rng.uniform(0, 360), math.degrees(math.asin(rng.uniform(-1, 1)))
    planned = np.array(scanning.transits(ra, dec))
    time, angle, factor = planned[:, rng.random(planned.shape[1]) >= among.lost_share]
    parallax, mass, magnitude, jitter = (
        draw(p, rng) for p in (among.parallax, among.mass, among.magnitude, among.jitter)
    )
    terms = np.array([p.quantile(rng.random(2)) for p in (among.offset, among.proper_motion, among.acceleration)])
    if rng.random() >= among.acceleration_share:
        terms[2] = 0
    time, years = time[:, None] + _CCD_TIMES, (time[:, None] + _CCD_TIMES - _EPOCH).ravel() / YEAR
    place = terms.T @ np.array([np.ones_like(years), years, years**2 / 2])
    orbits, companion = [], None
    if rng.random() < among.orbit_share:
        orbit, companion = _draw_companion(among, mass, parallax, rng)
        orbits.append(orbit)
        place += companion.a0_mas * offsets(time.ravel(), orbit, companion.incl, companion.node)

    error, noise, wild = _draw_noise(among, time.shape, magnitude, jitter, rng)
    angle, factor = angle.repeat(_CCD_TIMES.size), factor.repeat(_CCD_TIMES.size)
    along = place[0] * np.sin(np.radians(angle)) + place[1] * np.cos(np.radians(angle)) + parallax * factor
    ccds = GaiaAstrometry(time.ravel(), along + noise.ravel(), error.ravel(), angle, factor)
    star = observe_with_positions(name, population, orbits, ccds, among.velocity_share, rng)
    motion = Motion(ra, dec, magnitude, *terms.ravel().tolist())
    sky = Sky(parallax, mass, jitter, companion, motion, time[wild].mean(axis=1))
    return replace(star, sky=sky, facts=StarFacts(*draw_known(mass, among.mass_error, rng)))


def _draw_companion(
    among: GaiaStars, star_mass: float, parallax: float, rng: np.random.Generator
) -> tuple[Orbit, Companion]:
    period, share, mass = (draw(p, rng) for p in (among.period, among.photocentre_share, among.companion_mass))
    of_one_sun = semi_major_axis(np.array(period), np.ones(()))
    if among.a0_mas is not None:
        function = (draw(among.a0_mas, rng) / share / parallax / of_one_sun) ** 3
        mass = float(minimum_mass(function, np.array(star_mass)))
    a_au = float(of_one_sun * np.cbrt(star_mass + mass))
    own = a_au * mass / (star_mass + mass)
    orbit, incl, node = draw_orbit(among, period, own, _EPOCH, rng)
    return orbit, Companion(incl, node, own * share * parallax, a_au, mass, share)


def _draw_noise(
    among: GaiaStars, shape: tuple[int, ...], magnitude: float, jitter: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The stated errors and the noise, each of this `shape`, (transit, CCD); and the transits that are outliers."""
    error = rng.lognormal(np.interp(magnitude, _ERRORS[0], np.log(_ERRORS[1])), _ERROR_SPREAD, shape)
    own = error * np.where(rng.random(shape) < among.wild_ccd_share, among.outlier_scale, 1.0)
    wild, of_mean = rng.random(len(error)) < among.outlier_share, 1 / np.sum(error**-2.0, axis=1)
    shared = np.where(wild, among.outlier_scale**2 * (jitter**2 + of_mean) - of_mean, jitter**2)
    return error, rng.normal(0, own) + rng.normal(0, np.sqrt(np.maximum(shared, 0)))[:, None], wild
