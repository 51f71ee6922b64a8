"""Companions that are seen apart from their stars."""

from dataclasses import replace

import numpy as np

from fit import RelativeAstrometry, StarFacts
from fit.summary.masses import semi_major_axis
from survey.simulation.population import Population
from survey.simulation.sky_orbits import draw, draw_known, draw_orbit, offsets
from survey.simulation.truth import Companion, SimulatedStar, Sky
from survey.simulation.velocities import observe_with_positions

_MIDDLE = 2_458_700.0  # of the images
_ERROR_SPREAD = 0.3  # among images, in the logarithm


def draw_star(name: str, population: Population, rng: np.random.Generator) -> SimulatedStar:
    among = population.imaged
    priors = among.parallax, among.total_mass, among.q, among.a_au, among.jitter, among.error, among.baseline
    parallax, total, q, a_au, jitter, typical, baseline = (draw(prior, rng) for prior in priors)
    in_a_day = float(semi_major_axis(np.ones(()), np.array(total)))
    period = (a_au / in_a_day) ** 1.5 if among.period is None else draw(among.period, rng)
    a_au, star_mass = in_a_day * period ** (2 / 3), total / (1 + q)
    orbit, incl, node = draw_orbit(among, period, a_au * q / (1 + q), _MIDDLE, rng)

    time = _MIDDLE + baseline * rng.uniform(-0.5, 0.5, rng.integers(*among.epochs, endpoint=True))
    place = -a_au * parallax * offsets(time, orbit, incl, node)
    error, polar = typical * rng.lognormal(0, _ERROR_SPREAD, place.shape), rng.random() < among.polar_share
    noise = rng.normal(0, np.hypot(error, jitter))
    if polar:
        direction = place[1] + 1j * place[0]
        seen = direction + direction / np.abs(direction) * (noise[0] + 1j * noise[1])
        columns = np.abs(seen), np.degrees(np.angle(seen)), error[0], np.degrees(error[1] / np.abs(seen))
        images = RelativeAstrometry.of_separations(time, *columns)
    else:
        images = RelativeAstrometry(time, *(place + noise), *error)
    star = observe_with_positions(name, population, [orbit], images, among.velocity_share, rng)

    # Velocities weigh the companion, and so need the star's own mass. Images alone know only the sum.
    which, mass = ("mass", star_mass) if len(star.observations) else ("total_mass", total)
    known: dict = {}
    for key, value, share in (which, mass, among.mass_error), ("parallax", parallax, among.parallax_error):
        known[key], known[f"{key}_error"] = draw_known(value, share, rng)
    sky = Sky(parallax, star_mass, jitter, Companion(incl, node, a_au * parallax, a_au, star_mass * q), polar=polar)
    return replace(star, sky=sky, facts=StarFacts(**known))
