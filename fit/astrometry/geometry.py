"""An orbit on the sky. Angles on it run from north through east."""

import math
from typing import NamedTuple

import jax
import numpy as np

from emulate import ForwardModel
from emulate.compiling import stored
from fit.model.parameters import Orbits
from fit.model.signals.keplerian import Keplerians
from fit.runtime.arrays import Array, namespace
from fit.summary.masses import AU, DAY, GM_SUN

_YEAR = 2 * math.pi * math.sqrt(AU**3 / GM_SUN) / DAY  # the period at 1 au from one sun


def in_plane(keplerians: Keplerians, orbit: Orbits, time: Array) -> tuple[Array, Array]:
    """K (r/a) times the cosine and the sine of f + ω, each (lane, epoch), for one `orbit` at `time` (epoch,).

    `keplerians` solves Kepler's equation.
    """
    frequency, anomaly, e, k_cos, k_sin = stored(tuple(values.T for values in orbit))
    if namespace(*orbit, time) is np:
        one, unit = np.ones_like(orbit.e), ((1, 0), (0, -1))
        cos_f, sin_f = (
            keplerians.velocity(orbit._replace(k_cos=c * one, k_sin=s * one), time[:, None]).T for c, s in unit
        )
        x, y = _from_focus(cos_f - e, sin_f, e)
    else:
        x, y = _differentiable_place(keplerians.forward, time * frequency + anomaly, e)
    return stored((x * k_cos - y * k_sin, x * k_sin + y * k_cos))


def _from_focus(cos_f: Array, sin_f: Array, e: Array) -> tuple[Array, Array]:
    radius = (1 - e**2) / (1 + e * cos_f)
    return radius * cos_f, radius * sin_f


@jax.custom_jvp
def _differentiable_place(forward: ForwardModel, phase: Array, e: Array) -> tuple[Array, Array]:
    return _from_focus(*forward.shape_for_reuse(phase, forward.prepare(e)), e)


@_differentiable_place.defjvp
def _place_jvp(primals: tuple, tangents: tuple) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """The slopes follow from the place itself, and not from the model's insides."""
    (forward, phase, e), (_, d_phase, d_e) = primals, tangents
    cos_f, sin_f = forward.shape_for_reuse(phase, forward.prepare(e))
    (x, y), flattening = _from_focus(cos_f, sin_f, e), 1 / (1 - e**2)
    along, across = d_phase * (2 * math.pi / jax.numpy.sqrt(1 - e**2)), sin_f * flattening
    return (x, y), (-sin_f * along - (1 + y * across) * d_e, (e + cos_f) * along + x * across * d_e)


def total_mass(axis: Array, frequency: Array) -> Array:
    """In suns, for a relative orbit of this `axis` in au and `frequency` in cycles a day."""
    return axis**3 * (_YEAR * frequency) ** 2


def axis_at(mass: Array, frequency: Array) -> Array:
    """The inverse of `total_mass`, for that `mass` and `frequency`."""
    return (mass / (_YEAR * frequency) ** 2) ** (1 / 3)


def period_at(axis: float, mass: float) -> float:
    """In days, for this `axis` in au and total `mass` in suns."""
    return _YEAR * math.sqrt(axis**3 / mass)


def projected_axis(orbits: Orbits) -> Array:
    """The star's a sin i, in au, for each m/s of the K of `orbits`."""
    return namespace(*orbits).sqrt(1 - orbits.e**2) * (DAY / (2 * math.pi * AU)) / orbits.frequency


class Epicycles(NamedTuple):
    """The Thiele–Innes constants, as the two parts of an orbit that turn in opposite senses. Each field is (lane,).

    With λ the mean longitude at time zero, the direct part is a cos²(i/2) at the angle Ω + λ, and the retrograde part
    a sin²(i/2) at Ω − λ. Neither depends on e or ω, and both nodes give the same pair.
    """

    direct_north: Array
    direct_east: Array
    retrograde_north: Array
    retrograde_east: Array

    @classmethod
    def of_constants(cls, a: Array, b: Array, f: Array, g: Array) -> "Epicycles":
        """From the constants `a`, `b`, `f` and `g`, with λ in the place of ω."""
        return cls((a + g) / 2, (b - f) / 2, (a - g) / 2, (b + f) / 2)

    def constants(self) -> list[Array]:
        """The inverse of `of_constants`."""
        north, east, back_north, back_east = self
        return [north + back_north, east + back_east, back_east - east, north - back_north]

    def lengths(self) -> tuple[Array, Array]:
        xp = namespace(*self)
        return xp.sqrt(self[0] ** 2 + self[1] ** 2 + 1e-200), xp.sqrt(self[2] ** 2 + self[3] ** 2 + 1e-200)

    @property
    def axis(self) -> Array:
        direct, retrograde = self.lengths()
        return direct + retrograde

    @property
    def cos_incl(self) -> Array:
        direct, retrograde = self.lengths()
        return (direct - retrograde) / (direct + retrograde)

    def node_and_longitude(self) -> tuple[Array, Array]:
        """Ω and λ, in radians. Both may as well be π more."""
        xp = namespace(*self)
        direct, retrograde = xp.atan2(self[1], self[0]), xp.atan2(self[3], self[2])
        return (direct + retrograde) / 2, (direct - retrograde) / 2

    def without_poles(self, width: Array) -> tuple["Epicycles", Array]:
        """With each part drawn in where it is shorter than `width`; and the log density here of an isotropic orbit.

        That prior is uniform in the length of each part, so as a density in its plane it has a pole at zero, where the
        orbit is face on. The change of variables takes the pole away. The density is per unit of that of ln a.
        """
        xp, squares = namespace(*self), [length**2 for length in self.lengths()]
        widened = [square + width**2 for square in squares]
        direct, retrograde = (xp.sqrt(square / wide) for square, wide in zip(squares, widened, strict=True))
        moved = Epicycles(self[0] * direct, self[1] * direct, self[2] * retrograde, self[3] * retrograde)
        first, second = ((wide + width**2) / (wide * xp.sqrt(wide)) for wide in widened)
        return moved, xp.log(first * second / (2 * np.pi * moved.axis) ** 2)
