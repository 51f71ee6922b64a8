"""The exact light curve of a detached binary: Roche shapes, gravity darkening, irradiation and limb darkening."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from .binary import Binary, stars_at
from .domain import DETACHED
from .harmonics import as_polynomials, disc_response, evaluate
from .model import LightModel, Orientation, light_shares, orientation, sincos, within_reach
from .occultation import REACH, hidden_share
from .passbands import Passband
from .selecting import only_where
from .series import chebyshev_nodes, powers
from .surface import ORDERS, TERMS, Surfaces, surfaces

# The surfaces depend on the separation alone, and smoothly, so they are solved at a few and interpolated in cos f.
_COS_F, _TO_POLYNOMIAL = chebyshev_nodes(10)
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
        binary, place = prepared.binary, orientation(prepared.binary, phase)
        sin_i, cos_i = sincos(binary.incl)
        x, y, separations = sin_i * place.sin_u, sin_i * place.cos_u, powers(place.cos_f, len(_COS_F))
        first, second = (
            evaluate(jnp.tensordot(prepared.flux[:, star], separations, (0, 0)), (side * x, y, cos_i))
            for star, side in enumerate((1, -1))
        )
        share = only_where(within_reach(binary, place, REACH), partial(_hidden, prepared), place, 1, _BLOCK)
        return first + second - share * jnp.where(x > 0, first, second)


def _hidden(prepared: _Prepared, place: Orientation) -> Array:
    """The share of the light of the star behind."""
    binary, (sin_i, cos_i) = prepared.binary, sincos(prepared.binary.incl)

    def one(cos_f: Array, solved: Surfaces, x: Array, y: Array, z: Array) -> Array:
        return hidden_share(stars_at(binary, cos_f), solved, x > 0, (jnp.abs(x), y, z))

    weights, near = powers(place.cos_f, len(_COS_F)).T, within_reach(binary, place, REACH)
    solved = jax.tree.map(lambda values: jnp.tensordot(weights, values, 1), prepared.surfaces)
    # A time that only fills up the block is given a view that is safe to trace.
    view = jnp.where(near, sin_i * place.sin_u, 0.8), jnp.where(near, sin_i * place.cos_u, 0.6), near * cos_i
    return jax.vmap(one)(place.cos_f, solved, *view)


ROCHE = RocheModel()
