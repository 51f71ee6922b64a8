"""An orbit on the sky, by the Thiele–Innes constants. The fit has its own formulae, which these check."""

import math

import numpy as np

from fit import Prior
from fit.spec.prior_groups import E_LIMIT
from fit.summary.masses import AU, DAY
from survey.simulation.sky_population import GaiaStars, ImagedCompanions
from survey.simulation.truth import Orbit
from survey.simulation.velocities import velocity


def draw(prior: Prior, rng: np.random.Generator) -> float:
    return float(prior.quantile(rng.random()))


def draw_known(value: float, share: float, rng: np.random.Generator) -> tuple[float, float]:
    """A catalogue's figure for a positive `value`, and its error, which is about this `share` of it."""
    stated = value * rng.lognormal(0, share)
    return stated, share * stated


def draw_orbit(
    among: GaiaStars | ImagedCompanions, period: float, star_axis: float, near: float, rng: np.random.Generator
) -> tuple[Orbit, float, float]:
    """The star's, with a semi-major axis of `star_axis` au and a tp `near` that time; its inclination, and its node."""
    e = draw(among.e, rng)
    e = 0.0 if rng.random() < among.circular_share else min(e, E_LIMIT)
    incl, (omega, node) = math.acos(rng.uniform(-1, 1)), rng.uniform(0, 2 * math.pi, 2).tolist()
    k = 2 * math.pi * star_axis * AU * math.sin(incl) / (period * DAY * math.sqrt(1 - e**2))
    return Orbit(period, k, e, omega, near + period * rng.uniform(-0.5, 0.5)), incl, node


def offsets(time: np.ndarray, orbit: Orbit, incl: float, node: float) -> np.ndarray:
    """(east and north, time): the star from the centre of mass, in semi-major axes. Angles are in radians."""
    cos_f = velocity(time, orbit._replace(k=1.0, omega=0.0)) - orbit.e
    sin_f = velocity(time, orbit._replace(k=1.0, omega=-math.pi / 2))
    X, Y = (1 - orbit.e**2) / (1 + orbit.e * cos_f) * np.array([cos_f, sin_f])
    (cos_w, cos_n, cos_i), (sin_w, sin_n) = np.cos([orbit.omega, node, incl]), np.sin([orbit.omega, node])
    A, B = cos_w * cos_n - sin_w * sin_n * cos_i, cos_w * sin_n + sin_w * cos_n * cos_i
    F, G = -sin_w * cos_n - cos_w * sin_n * cos_i, -sin_w * sin_n + cos_w * cos_n * cos_i
    return np.array([B * X + G * Y, A * X + F * Y])
