"""A binary's parameters, and its geometry at one moment.

Each star has its own frame, with x toward its companion and z along the spin. It is symmetric in y and in z.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

Vector = tuple[Array, Array, Array]


class Binary(NamedTuple):
    """All that decides a light curve but its timing and passband. `light_curve` says what each field is."""

    e: ArrayLike
    omega: ArrayLike
    incl: ArrayLike
    r1: ArrayLike
    r2: ArrayLike
    q: ArrayLike
    t1: ArrayLike
    t2: ArrayLike
    limb1: tuple[ArrayLike, ArrayLike]
    limb2: tuple[ArrayLike, ArrayLike]
    beta1: ArrayLike
    beta2: ArrayLike
    albedo1: ArrayLike
    albedo2: ArrayLike


class Stars(NamedTuple):
    """Both stars at one separation, along the first axis of every field."""

    radius: Array  # of the sphere of the same volume, over the separation
    q: Array  # the companion's mass over the star's
    spin: Array  # centrifugal force over gravity at that radius
    t: Array
    beta: Array
    albedo: Array
    limb_a: Array
    limb_b: Array

    @property
    def tide(self) -> Array:
        """The size of the tide, in the units of `spin`."""
        return self.q * self.radius**3


def stars_at(binary: Binary, cos_f: ArrayLike) -> Stars:
    """The stars, each field (2, ...), at true anomalies with the cosines `cos_f` (...)."""
    nearness = inverse_separation(binary.e, cos_f)

    def pair(first: ArrayLike, second: ArrayLike) -> Array:
        return jnp.stack([jnp.broadcast_to(value, nearness.shape) for value in (first, second)])

    r, q = pair(binary.r1, binary.r2), pair(binary.q, 1 / jnp.asarray(binary.q))
    surface = (binary.t1, binary.t2), (binary.beta1, binary.beta2), (binary.albedo1, binary.albedo2)
    limb = zip(binary.limb1, binary.limb2, strict=True)
    return Stars(r * nearness, q, (1 + q) * r**3, *(pair(*values) for values in (*surface, *limb)))


def inverse_separation(e: ArrayLike, cos_f: ArrayLike) -> Array:
    """The semi-major axis over the separation."""
    e = jnp.asarray(e)
    return (1 + e * cos_f) * (1 / (1 - e * e))


def limb_polynomial(a: Array, b: Array) -> tuple[Array, Array, Array]:
    """The coefficients of 1, μ and μ² in the quadratic law, scaled to a mean of one over the disc."""
    scale = 1 / (1 - a / 3 - b / 6)
    return (1 - a - b) * scale, (a + 2 * b) * scale, -b * scale


def dot(a: Vector, b: Vector) -> Array:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
