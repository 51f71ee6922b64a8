"""The exact light curve of a detached binary: Roche shapes, gravity darkening, irradiation and limb darkening."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .binary import Binary, inverse_separation, stars_at
from .domain import DETACHED
from .harmonics import as_polynomials, disc_response, evaluate
from .model import LightModel, Orientation, light_shares, orientation, sincos
from .occultation import REACH, hidden_share
from .passbands import Passband
from .series import chebyshev_nodes, powers
from .surface import ORDERS, TERMS, Surfaces, surfaces

# The surfaces depend on the separation alone, and smoothly, so they are solved at a few and interpolated in cos f.
_COS_F, _TO_POLYNOMIAL = chebyshev_nodes(12)
_BLOCK = 16  # times that are traced together


class _Prepared(NamedTuple):
    binary: Binary
    surfaces: Surfaces  # polynomials in cos f, along a new first axis
    flux: Array  # (power of cos f, star, order, power of x): each star's share of the light, out of eclipse


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class RocheModel(LightModel):
    """Quadrature over the two equipotentials, with no triangles and so no mesh noise."""

    name = "exact"
    domain = DETACHED

    def prepare(self, binary: Binary, band: Passband) -> _Prepared:
        """The surfaces of `binary` all round its orbit, as they shine in `band`."""
        solved = jax.lax.map(lambda cos_f: surfaces(stars_at(binary, cos_f), band), jnp.asarray(_COS_F))
        solved = jax.tree.map(lambda values: jnp.tensordot(_TO_POLYNOMIAL, values, 1), solved)
        stars = stars_at(binary, 0.0)
        response = disc_response(stars.limb_a, stars.limb_b, ORDERS, TERMS)
        shares = light_shares(stars.radius, stars.t, band)[:, None, None]
        return _Prepared(binary, solved, as_polynomials(solved.light * response * shares))

    def flux(self, phase: Array, prepared: _Prepared) -> Array:
        """The flux at `phase` (time,), in turns from periastron, from what was `prepared`."""
        binary = prepared.binary
        blocks = jnp.pad(phase, (0, -len(phase) % _BLOCK), mode="edge")
        place = orientation(binary, blocks)
        # Eclipses come first, so that the other blocks can skip the tracing.
        order = jnp.argsort(~_near(binary, place))
        place = Orientation(*(values[order].reshape(-1, _BLOCK) for values in place))
        flux = jax.lax.map(jax.checkpoint(lambda block: _block(prepared, block)), place)
        return jnp.zeros_like(blocks).at[order].set(flux.ravel())[: len(phase)]


def _near(binary: Binary, place: Orientation) -> Array:
    """Whether the outlines could touch."""
    reach = REACH * (jnp.asarray(binary.r1) + binary.r2) * inverse_separation(binary.e, place.cos_f)
    return 1 - (sincos(binary.incl)[0] * place.sin_u) ** 2 < jnp.minimum(reach, 0.99) ** 2


def _block(prepared: _Prepared, place: Orientation) -> Array:
    binary, (sin_i, cos_i) = prepared.binary, sincos(prepared.binary.incl)
    x, y, near = sin_i * place.sin_u, sin_i * place.cos_u, _near(binary, place)
    weights = powers(place.cos_f, len(_COS_F)).T

    def unocculted(polynomials: Array, x: Array, y: Array) -> Array:
        return evaluate(polynomials, (x[None], y[None], cos_i[None]))[0]

    def hidden(cos_f: Array, solved: Surfaces, x: Array, y: Array, z: Array) -> Array:
        pair = jax.tree.map(lambda both: jnp.where(x > 0, both, both[::-1]), (stars_at(binary, cos_f), solved))
        return hidden_share(*pair, (jnp.abs(x), y, z))

    def traced() -> Array:
        solved = jax.tree.map(lambda values: jnp.tensordot(weights, values, 1), prepared.surfaces)
        view = jnp.where(near, x, 1), jnp.where(near, y, 0), jnp.where(near, cos_i, 0)
        return jnp.where(near, jax.vmap(hidden)(place.cos_f, solved, *view), 0)

    both = jax.vmap(jax.vmap(unocculted, (0, 0, None)))
    first, second = both(jnp.tensordot(weights, prepared.flux, 1), x[:, None] * np.array([1, -1]), y).T
    share = jax.lax.cond(near.any(), traced, lambda: jnp.zeros_like(x))
    return first + second - share * jnp.where(x > 0, first, second)


ROCHE = RocheModel()
