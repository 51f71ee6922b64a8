"""Eccentricity as the radius of a plane whose angle is ω, with circular orbits as a disc at its centre.

Outside the disc, e grows with the area enclosed at the rate that makes the prior flat. Inside, e = 0
and the density is a bump that holds the spike's mass. The likelihood is continuous across the rim, so
every sampler moves between the two hypotheses with no discrete step.
"""

import math
from typing import NamedTuple

import numpy as np

from fit.model.star_priors import Planet
from fit.runtime.arrays import Array, namespace
from fit.spec.priors import Terms


class Plane(NamedTuple):
    """Each field (planet, 1). With s the squared radius, e = ceiling·(1 − exp(−(s − rim)^exponent))."""

    ceiling: Array
    exponent: Array
    rim: Array  # the disc's squared radius
    log_peak: Array  # the density at the centre
    falloff: Array  # of the log density with s, inside the disc
    log_slab: Array  # constant factors of the density outside

    def decode(self, square: Array) -> tuple[Array, Array, Array]:
        """Whether the orbit is eccentric; its e if so; and the log density there, lacking the prior on e.

        `square` (planet, lane) is the squared radius, s.
        """
        xp = namespace(square)
        outside = square > self.rim
        log_excess = xp.log(xp.where(outside, square - self.rim, 1.0))
        depth = xp.exp(self.exponent * log_excess)
        log_slab = self.log_slab + (self.exponent - 1) * log_excess - depth
        log_spike = self.log_peak - self.falloff * square
        return outside, -self.ceiling * xp.expm1(-depth), xp.where(outside, log_slab, log_spike)

    def radius(self, e: np.ndarray) -> np.ndarray:
        """Of the eccentricities `e` (planet, lane). Zero is near the centre, but not on it, where ω is undefined."""
        depth = -np.log1p(-np.minimum(e / self.ceiling, 1 - 1e-6))
        return np.sqrt(np.where(e > 0, self.rim + depth ** (1 / self.exponent), 1e-2 * self.rim + 1e-6))


def plane_row(planet: Planet, resolution: float, spike: bool) -> tuple[float, ...]:
    """The fields of a `Plane` for one `planet`, with the disc if `spike`.

    `resolution` is the rough error on e. The disc is sized to it, which changes only efficiency.
    """
    if not planet.polar:
        return 1.0, 1.0, 0.0, 0.0, 0.0, 0.0
    terms = planet.e.terms()
    exponent = 1 / min(max(terms.power + 1, 0.5), 2.0) if terms.shift == terms.curvature == 0 else 1.0
    slab = planet.p_eccentric if spike else 1.0
    log_slab = math.log(slab * planet.e.high * exponent / math.pi)
    if slab == 1:
        return planet.e.high, exponent, 0.0, 0.0, 0.0, log_slab

    small = 1e-3
    at_rim = log_slab + (exponent - 1) * math.log(small) + planet.e.log_density(planet.e.high * small**exponent)
    flat_rim = (1 - slab) / (math.pi * math.exp(max(at_rim, -30.0)))  # a level disc of this size meets the slab
    rim = min(1.5 * resolution ** (1 / exponent), flat_rim, 1.0)
    drops = np.linspace(1e-3, 16, 400)
    drop = float(np.interp(flat_rim / rim, np.expm1(drops) / drops, drops))
    log_peak = math.log((1 - slab) * drop / (math.pi * rim * -math.expm1(-drop)))
    return planet.e.high, exponent, rim, log_peak, drop / rim, log_slab


def log_prior(terms: Terms, e: Array) -> Array:
    """The density of `e` under the prior `terms`, tail included."""
    return terms.log_density(e) + terms.tail * namespace(e).log1p(-e)
