"""The part of the emulator that runs at each time: the share of a star's light that is hidden."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from ..compiling import stored_values as stored
from ..emulator import hidden_activation
from .discs import hidden_moments, squared_chord

REACH = 1.15  # within the domain, no outlines touch if the centres are further apart than so many summed radii
HEAD_FEATURES, HEAD_UNITS = 7, 16
_GEOMETRY = 8
ECLIPSE_TERMS = _GEOMETRY + 1 + HEAD_FEATURES + HEAD_UNITS


class Layer(NamedTuple):
    """A dense layer's weights."""

    kernel: Array  # (input, output)
    bias: Array


class Overlap(NamedTuple):
    """Two stars on the sky, as if they were spheres. Lengths are in units of their summed radii."""

    x2: Array  # the square of the distance between the centres along the line of nodes
    y2: Array  # and across it
    k: Array  # the radius of the star in front over that of the star behind
    law: tuple[Array, Array, Array]  # the `limb_polynomial` of the star behind


def learned_share(layer: Layer, terms: Array, overlap: Overlap) -> Array:
    """The hidden share (...), from the network's `terms` (term, ...) for the star behind.

    Some terms resize the two discs and move them, so that the contacts fall at the right times. The others weight a
    basis of corrections, whose corners lie at those contacts. Those are small, so they are in the terms' precision.
    """
    x2, y2, k, law = overlap
    small = terms.dtype
    apart = jnp.sqrt(jnp.minimum(x2 + y2, REACH**2) + 1e-12)
    # That distance, and the cosine of twice its angle from the equators, which an oblate outline follows. Both are
    # rounded off, or a central eclipse would have a cusp.
    rounded = apart * apart + 0.01
    distance, tilt = stored((jnp.sqrt(rounded).astype(small), ((x2 - y2) / rounded).astype(small)))
    resize, move, plain, learned = jnp.split(terms, [4, _GEOMETRY, _GEOMETRY + 1 + HEAD_FEATURES])
    wider, further = (a + distance * (b + distance * c) + tilt * d for a, b, c, d in map(jnp.unstack, (resize, move)))
    b, k = stored((apart * (1 + k) * (1 + further.astype(k.dtype)), k * (1 + wider.astype(k.dtype))))
    area, first, second = stored(hidden_moments(b, k))
    share = law[0] * area + law[1] * first + law[2] * second

    inverse = 1 + 1 / (k * k)  # about one over the area of the smaller disc
    chord = squared_chord(b, k) * inverse
    shape = [area * inverse, (1.5 * first - area) * inverse * 5, chord, (k - 1) / (k + 1)]
    covered, central, chord, ratio = stored([values.astype(small) for values in shape])
    ingress = stored(chord * jnp.sqrt(chord + 1e-12) / 2)
    features = [2 * distance - 1, tilt, covered - 1, central, ingress, ratio, tilt * covered]
    # Products this small are faster written as sums.
    kernel, bias = (values.reshape(*values.shape, *[1] * k.ndim) for values in layer)
    units = hidden_activation(sum((row * x for row, x in zip(jnp.unstack(kernel), features, strict=True)), bias))
    constant, *direct = jnp.unstack(plain)
    correction = sum((term * x for term, x in zip(direct, features, strict=True)), constant)
    correction = stored(sum(jnp.unstack(learned * units), correction))
    return share + share * (1 - share) * correction
