"""The overlap of two circular discs: the one behind has a radius of 1, the one in front `k`, and they are `b` apart."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..compiling import stored_values as stored
from ..polynomials import horner, interpolant, taylor_tail
from .series import gauss_nodes

# Along the front disc's rim. The sine crowds the nodes toward the limb, where μ falls as a square root.
_nodes, _weights = gauss_nodes(6)
_ARC = list(
    zip(np.sin(np.pi / 2 * _nodes).tolist(), (_weights * np.pi / 2 * np.cos(np.pi / 2 * _nodes)).tolist(), strict=True)
)
_ARCTAN = interpolant(lambda x2: np.arctan(x2**0.5) / x2**0.5, 1, 11)
_VERSINE = taylor_tail(2, math.pi, 6)


def _half_angle(above: Array, below: Array) -> Array:
    """κ, where tan²(κ/2) = `above` / `below`. XLA's own arctangent is a scalar library call."""
    above, below = jnp.sqrt(above), jnp.sqrt(below)
    x = (above - below) / (above + below + 1e-30)
    return jnp.where(above > 0, jnp.where(below > 0, math.pi / 2 + 2 * x * horner(x * x, _ARCTAN), math.pi), 0)


def _gaps(b: Array, k: Array) -> tuple[Array, Array, Array, Array]:
    """Heron's four factors for the triangle of the centres and a crossing. Each of the first three is a contact."""
    return jnp.maximum(1 + k - b, 0), jnp.maximum(b + k - 1, 0), jnp.maximum(b + 1 - k, 0), 1 + k + b


def squared_chord(b: Array, k: Array) -> Array:
    """The square of half the distance between the two points at which the rims cross, or zero."""
    p, u, v, w = _gaps(b, k)
    return p * u * v * w / (4 * b * b)


def _arcs(b: Array, k: Array) -> tuple[Array, Array]:
    """Half the angle of each rim that lies within the other disc: the back one's, and the front one's."""
    p, u, v, w = _gaps(b, k)
    # Where the discs coincide every factor but p and w vanishes, and the one behind counts as covered.
    return stored((jnp.where(v > 0, _half_angle(p * u, v * w), math.pi), _half_angle(p * v, u * w)))


def _rim(b: Array, k: Array, angle: Array) -> tuple[Array, Array]:
    """1 − cos `angle`, and μ, on the front disc's rim at that angle from the line of centres."""
    versine = angle * angle * horner(angle * angle, _VERSINE)
    return versine, jnp.sqrt(jnp.maximum(1 - (b - k) ** 2 - 2 * b * k * versine, 0))


@jax.custom_jvp
def hidden_moments(b: Array, k: Array) -> tuple[Array, Array, Array]:
    """The integrals of 1, μ and μ² over the hidden part of the back disc, over π, by Green's theorem."""
    back, front = _arcs(b, k)
    sums = [jnp.zeros_like(b)] * 3
    for node, weight in _ARC:
        versine, mu = _rim(b, k, node * front)
        swept = weight * k * (k - b + b * versine)
        sums = [sums[0] + swept, sums[1] + swept * (mu + 1 / (1 + mu)), sums[2] + swept * (1 + mu * mu)]
    area, first, second = ((back + front * total) * (2 / (n + 2) / math.pi) for n, total in enumerate(sums))
    return area, first, second


@hidden_moments.defjvp
def _moments_jvp(primals: tuple, tangents: tuple) -> tuple[tuple, tuple]:
    """The light on the rim times the rim's motion. The angles' own slopes are infinite at the contacts, and cancel."""
    (b, k), (d_b, d_k) = primals, tangents
    front = _arcs(b, k)[1]
    by_b, by_k = [jnp.zeros_like(b)] * 3, [jnp.zeros_like(b)] * 3
    for node, weight in _ARC:
        versine, mu = _rim(b, k, node * front)
        lights = [2 / math.pi * weight * k * front * factor for factor in (1, mu, mu * mu)]
        by_k = [total + light for total, light in zip(by_k, lights, strict=True)]
        by_b = [total + light * (versine - 1) for total, light in zip(by_b, lights, strict=True)]
    slopes = zip(*stored((by_b, by_k)), strict=True)
    return hidden_moments(b, k), tuple(along_b * d_b + along_k * d_k for along_b, along_k in slopes)
