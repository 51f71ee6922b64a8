"""What the exact light curve and the learned one have in common."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from ..compiling import stored_values as stored
from ..exact import EXACT
from ..polynomials import sincos_turns
from ..velocity import differentiable_shape
from .binary import Binary, inverse_separation
from .domain import Domain
from .passbands import Passband


class LightModel(ABC):
    """A binary's flux as a function of phase, in two stages. Every model is a picklable JAX pytree.

    Neither stage checks the domain: `light_curve` does, and `domain.margin` says how near its edge is.
    """

    routine_times = 0  # for up to so many times both stages are plain arithmetic, and fastest `as_one_routine`

    @property
    @abstractmethod
    def name(self) -> str:
        """Either "exact" or "emulator"."""

    @property
    @abstractmethod
    def domain(self) -> Domain:
        """The binaries and passbands that the model may be given."""

    @abstractmethod
    def prepare(self, binary: Binary, band: Passband) -> Any:
        """The work done once for a `binary`, whose fields are scalars, seen through `band`."""

    @abstractmethod
    def flux(self, phase: Array, prepared: Any) -> Array:
        """The flux at `phase` (time,), in turns from periastron, from what was `prepared`."""

    def flux_near_eclipses(self, phase: Array, prepared: Any) -> Array:
        """As `flux` of `phase` and what was `prepared`, and perhaps faster where most of the phases are in eclipse."""
        return self.flux(phase, prepared)


class Orientation(NamedTuple):
    """Where the stars are, with u = f + ω. In star 1's frame the observer is at (sin i sin u, sin i cos u, cos i)."""

    cos_f: Array
    sin_u: Array
    cos_u: Array


def orientation(binary: Binary, phase: Array) -> Orientation:
    """At `phase`, in turns from periastron. Kepler's equation is solved exactly: a narrow eclipse magnifies errors."""
    cos_f, sin_f = stored(differentiable_shape(EXACT, phase, jnp.asarray(binary.e)))
    sine, cosine = stored(sincos(binary.omega))
    return Orientation(cos_f, sin_f * cosine + cos_f * sine, cos_f * cosine - sin_f * sine)


def within_reach(binary: Binary, place: Orientation, reach: float) -> Array:
    """Whether the centres are nearer on the sky than `reach` times the summed radii."""
    size = reach * (jnp.asarray(binary.r1) + binary.r2) * inverse_separation(binary.e, place.cos_f)
    return 1 - (stored(sincos(binary.incl)[0]) * place.sin_u) ** 2 < jnp.minimum(size, 0.99) ** 2


def sincos(angle: Any) -> tuple[Array, Array]:
    """Of an `angle` in radians."""
    return sincos_turns(angle * (0.5 / math.pi))


def light_shares(radius: Array, t: Array, band: Passband) -> Array:
    """Each star's share of the light, along the first axis, were both uniform spheres."""
    light = radius**2 * band.radiance(t)
    return light / (light[0] + light[1])
