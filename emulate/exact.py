"""Kepler's equation solved to rounding error, with no loop and no scalar library call."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from .compiling import stored
from .model import TINY, ForwardModel, single_turn
from .polynomials import horner, interpolant, taylor_tail

_LAG = taylor_tail(3, math.pi, 9)
_VERSINE = taylor_tail(2, math.pi, 9)
# Single precision needs fewer terms, and fewest in the versine, which only scales a small step.
_SHORT_LAG = taylor_tail(3, math.pi, 6)
_SHORT_VERSINE = taylor_tail(2, math.pi, 4)
# tan(E/2) less its zero and its poles at ±π, as a polynomial in E².
_SMOOTH_TANGENT = interpolant(lambda E2: np.tan(E2**0.5 / 2) * (math.pi**2 - E2) / E2**0.5, math.pi**2, 5)
POLYNOMIALS = {  # for the same solver in other code
    "lag": _LAG,
    "versine": _VERSINE,
    "short_lag": _SHORT_LAG,
    "short_versine": _SHORT_VERSINE,
    "smooth_tangent": _SMOOTH_TANGENT,
}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ExactSolver(ForwardModel):
    """Markley's (1995) starter and one correction: of fifth order, or in single precision a Newton step.

    It works with E − sin E and 1 − cos E, so that nothing cancels at periastron however near e is to 1.
    """

    name = "exact"
    max_eccentricity = math.nextafter(1.0, 0.0)

    def prepare(self, e: ArrayLike) -> tuple[Array, Array, Array]:
        """`e` itself, √(1 − e²), and the part of the starter that depends on it alone."""
        e = jnp.asarray(e, float)
        return e, jnp.sqrt((1 - e) * (1 + e)), 1.6 * math.pi / (math.pi**2 - 6) / (1 + e)

    def shape(self, phase: ArrayLike, coefficients: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        """(cos f, sin f) to 1e-13, at `phase` in turns, from the `coefficients` of `prepare`."""
        e, axis_ratio, alpha_slope = coefficients
        sine, versine = _solve(phase, e, alpha_slope)
        inverse = 1 / (1 - e + e * versine)
        return (1 - e - versine) * inverse, axis_ratio * sine * inverse

    def tangent(self, phase: ArrayLike, coefficients: tuple[Array, Array, Array], dtype: DTypeLike = float) -> Array:
        """tan(f/2) at `phase` in turns, from the `coefficients` of `prepare`. The equation is solved in `dtype`."""
        e, axis_ratio, alpha_slope = coefficients
        if dtype == jnp.float32:
            # 1 − e is formed before rounding, or an eccentric orbit's periastron would lose its digits.
            per_orbit = e, 1 - e, alpha_slope, axis_ratio / (1 - e)
            return _single_tangent(single_turn(phase), *stored([part.astype(dtype) for part in per_orbit]))
        sine, versine = _solve(phase, e, alpha_slope)
        # The mediant of the two half-angle formulas is accurate at both apsides.
        size = jnp.abs(sine)
        above, below = axis_ratio * jnp.copysign(size + versine, sine), (1 - e) * (2 - versine + size)
        return above / (below + TINY)


EXACT = ExactSolver()


def _solve(phase: ArrayLike, e: Array, alpha_slope: Array) -> tuple[Array, Array]:
    M = 2 * math.pi * (phase - jnp.rint(phase))
    return _corrected(_starter(M, e, 1 - e, alpha_slope), M, e)


def _single_tangent(turn: Array, e: Array, gap: Array, alpha_slope: Array, stretch: Array) -> Array:
    """tan(f/2) = `stretch` tan(E/2). One Newton step takes the starter to the rounding error of single precision."""
    M = 2 * math.pi * turn
    # As one loop this is a long chain of dependent operations. Cut into short ones, more points overlap.
    E = _starter(M, e, gap, alpha_slope, cut=stored)
    E2 = E * E
    excess, slope = E * (gap + e * E2 * horner(E2, _SHORT_LAG)) - M, gap + e * E2 * horner(E2, _SHORT_VERSINE)
    E = stored(E - excess / slope)
    poles = (math.pi - E) * (math.pi + E) + 1e-20  # with `TINY`, a large stretch would overflow at apastron
    return stretch * E * horner(E * E, _SMOOTH_TANGENT) / poles


def _starter(M: Array, e: Array, gap: Array, alpha_slope: Array, cut: Callable = lambda values: values) -> Array:
    """The eccentric anomaly to 3 parts in 10,000. `gap` is 1 − e, and the other symbols are Markley's."""
    alpha = 3 * math.pi**2 / (math.pi**2 - 6) + alpha_slope * (math.pi - jnp.abs(M))
    d = 3 * gap + alpha * e
    q, r = cut((2 * alpha * d * gap - M * M, (3 * alpha * d * (d - gap) + M * M) * M))
    w = cut(_two_thirds_power(jnp.abs(r) + jnp.sqrt(q * q * q + r * r)))
    denominator = w * w + w * q + q * q
    return (2 * r * w + M * denominator) / (d * denominator)


def _two_thirds_power(x: Array) -> Array:
    """To 1e-4. A third of x's bit pattern gives x^(−1/3) to 4%, and the binomial series does the rest."""
    bits = jax.lax.bitcast_convert_type(x.astype(jnp.float32), jnp.int32)
    third = (bits.astype(jnp.float32) * (1 / 3)).astype(jnp.int32)
    guess = jax.lax.bitcast_convert_type(0x54A2FA8C - third, jnp.float32).astype(x.dtype)
    return x * guess * horner(1 - x * guess * guess * guess, [1, 1 / 3, 2 / 9, 14 / 81])


def _corrected(E: Array, M: Array, e: Array) -> tuple[Array, Array]:
    """(sin E, 1 − cos E) at the root near `E`, by reverting the Taylor series of Kepler's equation."""
    E2 = E * E
    lag, versine = E * E2 * horner(E2, _LAG), E2 * horner(E2, _VERSINE)
    sine, cosine = E - lag, 1 - versine
    inverse = 1 / (1 - e + e * versine)
    newton = (M - (1 - e) * E - e * lag) * inverse
    a, b = e * sine * inverse / 2, e * cosine * inverse / 6
    step = newton * horner(newton, [1, -a, 2 * a * a - b, a * (5 * (b - a * a) + 1 / 12)])
    step2 = step * step
    sin_step, versine_step = step * (1 - step2 / 6), step2 * (1 / 2 - step2 / 24)
    return sine + cosine * sin_step - sine * versine_step, versine + sine * sin_step + cosine * versine_step
