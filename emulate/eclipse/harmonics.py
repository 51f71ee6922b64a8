"""Spherical harmonics about the line of centres, with a star's symmetry, and the flux that each one sends."""

import functools

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.polynomial import Legendre, Polynomial
from numpy.typing import NDArray

from .binary import Vector, limb_polynomial
from .series import gauss_nodes, powers, product


@functools.cache
def _polynomials(orders: int, terms: int) -> NDArray:
    """(order, term, power of x): order j has m = 2j, and its term n has l = m + n."""
    table = np.zeros((orders, terms, terms))
    x, weights = np.polynomial.legendre.leggauss(terms + 2 * orders)
    for j, n in np.ndindex(orders, terms):
        legendre = Legendre.basis(2 * j + n).deriv(2 * j)
        mean_square = weights @ (legendre(x) ** 2 * (1 - x * x) ** (2 * j)) / (4 if j else 2)
        table[j, n, : n + 1] = legendre.convert(kind=Polynomial).coef / np.sqrt(mean_square)
    return table


def _azimuthal(direction: Vector, orders: int) -> Array:
    """Re (y + iz)^m for m = 0, 2, 4, …, along a new first axis."""
    y2, z2 = direction[1] ** 2, direction[2] ** 2
    rows = [jnp.ones_like(y2 + z2), y2 - z2]
    while len(rows) < orders:
        rows.append(2 * rows[1] * rows[-1] - (y2 + z2) ** 2 * rows[-2])
    return jnp.stack(rows[:orders])


def harmonics(direction: Vector, orders: int, terms: int) -> Array:
    """(order, term, point) at the unit vectors `direction` (point,). Each has a mean square of one on the sphere."""
    polar = product(jnp.asarray(_polynomials(orders, terms)), powers(direction[0], terms))
    return polar * _azimuthal(direction, orders)[:, None]


def project(values: Array, direction: Vector, orders: int, terms: int) -> Array:
    """(order, term): the sum over points of `values` times each harmonic at `direction`."""
    moments = (values * _azimuthal(direction, orders)) @ powers(direction[0], terms).T
    return (_polynomials(orders, terms) * moments[:, None]).sum(axis=-1)


def as_polynomials(coefficients: Array) -> Array:
    """A series (..., order, term) as the (..., order, power) that `evaluate` takes."""
    return jnp.einsum("...jn,jnp->...jp", coefficients, _polynomials(*coefficients.shape[-2:]))


def evaluate(polynomials: Array, direction: Vector) -> Array:
    """The series with these `polynomials` at the unit vectors `direction` (point,).

    They are (order, power), or (order, power, point).
    """
    orders, terms = polynomials.shape[:2]
    x = powers(direction[0], terms)
    polar = polynomials @ x if polynomials.ndim == 2 else (polynomials * x).sum(axis=1)
    return (polar * _azimuthal(direction, orders)).sum(axis=0)


@functools.cache
def _disc_integrals(orders: int, terms: int) -> NDArray:
    mu, weights = gauss_nodes(terms + 2 * orders)
    degrees = 2 * np.arange(orders)[:, None] + np.arange(terms)
    legendre = np.polynomial.legendre.legvander(mu, degrees.max()).T[degrees]
    return np.stack([2 * legendre @ (weights * mu**power) for power in (1, 2, 3)])


def disc_response(limb_a: Array, limb_b: Array, orders: int, terms: int) -> Array:
    """(..., order, term): the flux of each harmonic under a limb-darkening law (...), by the Funk–Hecke formula.

    A convex star's flux depends only on how its light is spread over the directions of its normals.
    """
    parts = zip(limb_polynomial(limb_a, limb_b), _disc_integrals(orders, terms), strict=True)
    first, second, third = (factor[..., None, None] * integrals for factor, integrals in parts)
    return first + second + third
