"""An emulator that hands over to the exact solver beyond its domain."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from .exact import EXACT
from .model import Coefficients, ForwardModel


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Guarded(ForwardModel):
    """`inner` where the eccentricity is in its domain, and the exact solver elsewhere."""

    inner: ForwardModel

    max_eccentricity = EXACT.max_eccentricity

    @property
    def name(self) -> str:
        return self.inner.name

    def prepare(self, e: ArrayLike) -> tuple[Array, Coefficients]:
        """`e` itself, and the inner model's coefficients for the nearest eccentricity in its domain."""
        e = jnp.asarray(e, float)
        return e, self.inner.prepare(jnp.minimum(e, self.inner.max_eccentricity))

    def shape(self, phase: ArrayLike, coefficients: tuple[Array, Coefficients]) -> tuple[Array, Array]:
        """(cos f, sin f) at `phase` in turns, from the `coefficients` of `prepare`."""
        return self._either("shape", phase, *coefficients)

    def tangent(self, phase: ArrayLike, coefficients: tuple[Array, Coefficients], dtype: DTypeLike = float) -> Array:
        """tan(f/2) in `dtype`, at `phase` in turns, from the `coefficients` of `prepare`."""
        return self._either("tangent", phase, *coefficients, dtype=dtype)

    def _either(self, method: str, phase: ArrayLike, e: Array, learned: Coefficients, **options: Any) -> Any:
        beyond = e > self.inner.max_eccentricity

        def emulated() -> Any:
            return getattr(self.inner, method)(phase, learned, **options)

        def mixed() -> Any:
            solved = getattr(EXACT, method)(phase, EXACT.prepare(e), **options)
            return jax.tree.map(partial(jnp.where, beyond), solved, emulated())

        return jax.lax.cond(beyond.any(), mixed, emulated)


def guarded(model: ForwardModel) -> ForwardModel:
    """`model`, made good for every bound orbit. The exact solver runs only if some orbit of the batch needs it."""
    return model if model.max_eccentricity >= EXACT.max_eccentricity else Guarded(model)
