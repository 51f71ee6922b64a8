"""Sine and cosine as polynomials, which XLA vectorises; in float64 its own are scalar library calls."""

import math
from collections.abc import Callable, Sequence

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from numpy.polynomial import Chebyshev, Polynomial


def horner(x: Array, coefficients: Sequence[Array | float]) -> Array:
    """The polynomial in `x` with these `coefficients`, lowest power first."""
    total = coefficients[-1] * x + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        total = total * x + coefficient
    return total


def taylor_tail(first_power: int, limit: float, terms: int) -> tuple[float, ...]:
    """1/n! − x²/(n+2)! + … for n = `first_power`, economised for |x| ≤ `limit` into `terms` coefficients of x²."""
    series = Polynomial([(-1) ** k / math.factorial(first_power + 2 * k) for k in range(terms + 6)])
    # Subtracting only the dropped part leaves the leading coefficients free of rounding.
    tail = series - series.truncate(terms)
    folded = tail.convert(kind=Chebyshev, domain=[0, limit**2]).truncate(terms).convert(kind=Polynomial)
    return tuple(map(float, (series.truncate(terms) + folded).coef.real))


def interpolant(function: Callable, limit: float, terms: int) -> tuple[float, ...]:
    """The `terms` coefficients, lowest power first, that match `function` at Chebyshev's nodes in (0, `limit`)."""
    return tuple(map(float, Chebyshev.interpolate(function, terms - 1, [0, limit]).convert(kind=Polynomial).coef))


_SINE = taylor_tail(3, math.pi / 2, 8)
_COSINE = taylor_tail(2, math.pi / 2, 8)


def sincos_turns(turns: ArrayLike) -> tuple[Array, Array]:
    """(sin, cos) of `turns`, an angle of any size in whole circles, to about 1e-15."""
    half_turns = 2 * jnp.asarray(turns, float)
    nearest = jnp.rint(half_turns)
    sign = 1 - 2 * (nearest - 2 * jnp.floor(nearest / 2))
    x = math.pi * (half_turns - nearest)
    x2 = x * x
    return sign * (x - x * x2 * horner(x2, _SINE)), sign * (1 - x2 * horner(x2, _COSINE))
