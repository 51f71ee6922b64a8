"""Doing costly work only at the times that need it, under jit and grad."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array


def only_where(needed: Array, function: Callable[[Any], Array], columns: Any, run: int, block: int) -> Array:
    """`function` of `columns`, a pytree of arrays (time,), at the times where it is `needed`, and zero at the others.

    Times are taken in runs of `run` neighbours, and those runs with any need are packed into blocks of `block` times.
    So times that are in order cost least. `function` must be finite, with its slopes, at any time.
    """
    count = len(needed)

    def in_runs(values: Array) -> Array:
        return jnp.pad(values, (0, -count % block), mode="constant" if values is needed else "edge").reshape(-1, run)

    wanted = in_runs(needed).any(axis=1)
    order = jnp.argsort(~wanted)

    def packed(values: Array) -> Array:
        return values.at[order].get(mode="promise_in_bounds", unique_indices=True).reshape(-1, block)

    @jax.checkpoint  # or the gradient would keep every array of every block, skipped or not
    def step(row: tuple[Array, Any]) -> Array:
        return jax.lax.cond(row[0], function, lambda _: jnp.zeros(block), row[1])

    busy = jnp.arange(0, len(order), block // run) < wanted.sum()
    values = jax.lax.map(step, (busy, jax.tree.map(lambda column: packed(in_runs(column)), columns))).reshape(-1, run)
    unpacked = jnp.zeros_like(values).at[order].set(values, mode="promise_in_bounds", unique_indices=True)
    return jnp.where(needed, unpacked.ravel()[:count], 0)
