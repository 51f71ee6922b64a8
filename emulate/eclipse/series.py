"""Polynomial interpolation on [−1, 1], and quadrature."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.polynomial import chebyshev, legendre
from numpy.typing import NDArray

from ..compiling import stored_values as stored
from ..polynomials import horner


def chebyshev_nodes(count: int) -> tuple[NDArray, NDArray]:
    """Nodes, and the matrix (power, node) that turns values there into a polynomial's coefficients."""
    nodes = chebyshev.chebpts1(count)
    return nodes, np.linalg.inv(np.vander(nodes, increasing=True))


def gauss_nodes(count: int) -> tuple[NDArray, NDArray]:
    """Gauss–Legendre nodes and weights on [0, 1]."""
    nodes, weights = legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def powers(x: Array, count: int) -> Array:
    """1, x, x², … along a new first axis.

    By squaring, as one formula for every row: XLA compiles and runs that faster than a stack of rows.
    """
    exponents = np.arange(count).reshape(-1, *[1] * x.ndim)
    result = jnp.where(exponents & 1, x, 1)
    for bit in range(1, (count - 1).bit_length()):
        x = x * x
        result = result * jnp.where(exponents >> bit & 1, x, 1)
    return result


@jax.custom_jvp
def product(a: Array, b: Array) -> Array:
    """`a @ b` for small matrices, as plain arithmetic, which can join one routine and keeps its digits on a GPU."""
    if len(b) <= 16:
        return stored(sum(a[..., n, None] * row for n, row in enumerate(b)))
    return stored((a[..., None, :] * stored(b.T)).sum(axis=-1))


@product.defjvp
def _product_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    return jax.jvp(functools.partial(jnp.matmul, precision="highest"), primals, tangents)


@jax.custom_jvp
def bivariate(coefficients: Array, x: Array, y: Array) -> Array:
    """The polynomial with these `coefficients` (power of x, power of y), at `x` and `y` (point,)."""
    return horner(x, [horner(y, list(row)) for row in coefficients])


@bivariate.defjvp
def _bivariate_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """So that the gradient in the coefficients is one matrix product, and not a sum over the points for each."""
    (coefficients, x, y), (d_coefficients, d_x, d_y) = primals, tangents
    rows, columns = coefficients.shape
    by_x = bivariate(coefficients[1:] * np.arange(1, rows)[:, None], x, y)
    by_y = bivariate(coefficients[:, 1:] * np.arange(1, columns), x, y)
    direct = (powers(y, columns) * (d_coefficients.T @ powers(x, rows))).sum(axis=0)
    return bivariate(coefficients, x, y), direct + by_x * d_x + by_y * d_y
