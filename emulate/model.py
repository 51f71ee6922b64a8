"""What the exact solver and the emulator have in common."""

from abc import ABC, abstractmethod
from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from .compiling import stored

TINY = 1e-30  # keeps a denominator from zero, and the quotient finite even in single precision
Coefficients = Any  # a pytree that only the model that made it can read


class ForwardModel(ABC):
    """The true anomaly f as a function of phase and eccentricity, in two stages.

    Every model is a picklable JAX pytree, so it can be an argument of a jitted function.
    """

    @property
    @abstractmethod
    def name(self) -> str:
        """Either "exact" or "emulator"."""

    @property
    @abstractmethod
    def max_eccentricity(self) -> float:
        """The largest eccentricity that the model may be given."""

    @abstractmethod
    def prepare(self, e: ArrayLike) -> Coefficients:
        """The work done once an orbit; `e` has any shape."""

    @abstractmethod
    def shape(self, phase: ArrayLike, coefficients: Coefficients) -> tuple[Array, Array]:
        """(cos f, sin f) at `phase`, the mean anomaly in turns, which broadcasts against `e`.

        `coefficients` are from `prepare`. Do not differentiate through this: `true_anomaly_slopes` gives the slopes.
        """

    @abstractmethod
    def tangent(self, phase: ArrayLike, coefficients: Coefficients, dtype: DTypeLike = float) -> Array:
        """tan(f/2), large but finite at apastron, for the `phase` and `coefficients` that `shape` takes.

        The phase is reduced to one turn in double precision. The rest is done in `dtype`, float32 or float64.
        """

    def shape_for_reuse(
        self, phase: ArrayLike, coefficients: Coefficients, dtype: DTypeLike = float
    ) -> tuple[Array, Array]:
        """`shape`, for a kernel that uses it more than once. `phase`, `coefficients` and `dtype` go to `tangent`.

        XLA stores the result of a division, and would compute `shape` afresh for each use.
        """
        tangent = self.tangent(phase, coefficients, dtype)
        inverse = 2 / (1 + tangent * tangent)
        return inverse - 1, tangent * inverse


def single_turn(phase: ArrayLike) -> Array:
    """`phase`, in turns, reduced to [−½, ½] and only then rounded to single precision."""
    # Signed, to keep its digits near periastron; stored, as a loop with no double takes twice the points at once.
    return stored((phase - jnp.rint(phase)).astype(jnp.float32))


def true_anomaly_slopes(cos_f: ArrayLike, sin_f: ArrayLike, e: ArrayLike) -> tuple[Array, Array]:
    """(∂f/∂M, ∂f/∂e) at the point (`cos_f`, `sin_f`) of an orbit of eccentricity `e`. M is in radians."""
    e = jnp.asarray(e)
    inverse = 1 / ((1 - e) * (1 + e))
    closeness = 1 + e * cos_f
    return closeness**2 * (inverse * jnp.sqrt(inverse)), sin_f * (1 + closeness) * inverse
