"""The binaries for which a model answers, and how near one is to the edge."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from .binary import Binary
from .passbands import Passband

_ROUNDING = 1e-12  # a limit itself is inside, however its margin rounds


class DomainError(ValueError):
    """A model was asked for a binary or a passband that it does not cover."""


def lobe_radius(q: ArrayLike, e: ArrayLike = 0.0) -> Array:
    """A star's Roche lobe at periastron, as the radius of a sphere of its volume over the semi-major axis.

    `q` is the companion's mass over the star's. This is Eggleton's (1983) formula, enlarged by up to 11% because at
    the periastron of an orbit of eccentricity `e` the star spins more slowly than the orbit turns.
    """
    xp: Any = jnp if isinstance(q, Array) or isinstance(e, Array) else np
    root, distance = xp.exp(xp.log(xp.asarray(q, float)) / -3), 1 - xp.asarray(e, float)
    return 0.49 / (0.6 + xp.log(1 + root) / root**2) * distance * (1 + 0.11 * (1 - distance**3))


@dataclass(frozen=True)
class Domain:
    """Limits, all inclusive. Besides them, β and the albedos are from 0 to 1.

    Attributes:
        max_fill: Of each star's radius over its `lobe_radius`.
        min_radius: Over the semi-major axis.
        max_radius_ratio: Either way round.
        max_mass_ratio: Likewise.
        max_eccentricity: Of the orbit.
        temperatures: The lowest and the highest, in kelvin.
        wavelengths: The same for a passband's mean, in nm.
        max_band_width: Of its standard deviation in ln λ.
        limb_slack: How far limb darkening may go beyond the laws that are positive and never brighten outward.
        max_temperature_ratio: Either way round, if `temperatures` are not limit enough.
    """

    max_fill: float
    min_radius: float
    max_radius_ratio: float
    max_mass_ratio: float
    max_eccentricity: float
    temperatures: tuple[float, float]
    wavelengths: tuple[float, float]
    max_band_width: float
    limb_slack: float
    max_temperature_ratio: float | None = None

    def margins(self, binary: Binary, band: Passband) -> dict[str, Array]:
        """For each limit on `binary` and `band`, by a phrase that states it, the room left: negative outside.

        A margin is about the share by which a quantity may still change. It is differentiable and broadcasts.
        """
        b = jax.tree.map(lambda value: jnp.asarray(value, float), binary)

        def within(name: str, value: Array, low: float, high: float) -> dict[str, Array]:
            return {f"{low:g} ≤ {name} ≤ {high:g}": jnp.minimum(value / low - 1, 1 - value / high)}

        room = {f"e ≤ {self.max_eccentricity:g}": 1 - b.e / self.max_eccentricity}
        room |= within("r2/r1", b.r2 / b.r1, 1 / self.max_radius_ratio, self.max_radius_ratio)
        room |= within("q", b.q, 1 / self.max_mass_ratio, self.max_mass_ratio)
        if self.max_temperature_ratio:
            room |= within("t2/t1", b.t2 / b.t1, 1 / self.max_temperature_ratio, self.max_temperature_ratio)
        for n, r, q, t in ((1, b.r1, b.q, b.t1), (2, b.r2, 1 / b.q, b.t2)):
            room[f"r{n} ≥ {self.min_radius:g}"] = r / self.min_radius - 1
            room |= within(f"t{n}", t, *self.temperatures)
            room[f"r{n} ≤ {self.max_fill:.0%} of its Roche lobe"] = 1 - r / (self.max_fill * lobe_radius(q, b.e))
        room |= within("the passband's mean in nm", band.mean, *self.wavelengths)
        room[f"the passband's width in ln λ ≤ {self.max_band_width:g}"] = 1 - band.width / self.max_band_width
        return room

    def margin(self, binary: Binary, band: Passband) -> Array:
        """The least of the `margins` of `binary` and `band`. It is −∞ where a parameter is unphysical or NaN.

        So a circular orbit or an albedo of 1 does not count as being near the edge.
        """
        least = functools.reduce(jnp.minimum, self.margins(binary, band).values())
        possible = functools.reduce(jnp.logical_and, self._conditions(binary).values())
        return jnp.where(possible & ~jnp.isnan(least), least + _ROUNDING, -math.inf)

    def check(self, binary: Binary, band: Passband) -> None:
        """Raise a `DomainError` that names each limit broken by `binary` and `band`, which must not be traced."""
        held = self._conditions(binary) | {name: x >= -_ROUNDING for name, x in self.margins(binary, band).items()}
        if broken := [name for name, holds in held.items() if not jnp.all(holds)]:
            raise DomainError(f"outside the model's domain, which needs {'; '.join(broken)}")

    def _conditions(self, binary: Binary) -> dict[str, Array]:
        b, slack = jax.tree.map(lambda value: jnp.asarray(value, float), binary), self.limb_slack
        held = {"e ≥ 0": b.e >= 0, "finite angles": jnp.isfinite(b.omega + b.incl)}
        for name in ("beta1", "beta2", "albedo1", "albedo2"):
            held[f"0 ≤ {name} ≤ 1"] = (getattr(b, name) >= 0) & (getattr(b, name) <= 1)
        for name, (u, v) in (("limb1", b.limb1), ("limb2", b.limb2)):
            phrase = f"{name} with a ≥ {-slack:g}, a + 2b ≥ {-slack:g} and a + b ≤ 1"
            held[phrase] = (u >= -slack) & (u + 2 * v >= -slack) & (u + v <= 1 + _ROUNDING)
        return held


# With a greater contrast in temperature, the edge of the heated side is too sharp for the exact model's grid.
DETACHED = Domain(0.92, 1e-4, 100, 10, 0.9, (2000, 50_000), (200, 30_000), 0.5, 1, max_temperature_ratio=7)
LEARNED = Domain(0.86, 1e-3, 5, 5, 0.8, (3000, 20_000), (340, 2300), 0.3, 0.1)
