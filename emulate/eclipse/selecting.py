"""Doing costly work only at the times that need it, under jit and grad."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from ..compiling import stored

FEW_RUNS = 256  # up to so many are ordered by comparing every pair, which is plain arithmetic


def only_where(needed: Array, function: Callable[[Any], Array], columns: Any, run: int, block: int) -> Array:
    """`function` of `columns`, a pytree of arrays (time,), at the times where it is `needed`, and zero at the others.

    Times are taken in runs of `run` neighbours, and those runs with any need are packed into blocks of `block` times.
    So times that are in order cost least. `function` must be finite, with its slopes, at any time.
    """
    count = len(needed)
    if count <= block:
        return jnp.where(needed, function(columns), 0)

    def in_runs(values: Array) -> Array:
        return jnp.pad(values, (0, -count % block), mode="constant" if values is needed else "edge").reshape(-1, run)

    wanted = in_runs(needed).any(axis=1)
    order, places = _packing(wanted)

    def moved(runs: Array, rows: Array) -> Array:
        return runs.at[rows].get(mode="promise_in_bounds", unique_indices=True)

    @jax.checkpoint  # or the gradient would keep every array of every block, skipped or not
    def step(row: tuple[Array, Any]) -> Array:
        return jax.lax.cond(row[0], function, lambda _: jnp.zeros(block), row[1])

    busy = jnp.arange(0, len(order), block // run) < wanted.sum()
    blocks = jax.tree.map(lambda column: moved(in_runs(column), order).reshape(-1, block), columns)
    values = jax.lax.map(step, (busy, blocks)).reshape(-1, run)
    return jnp.where(needed, moved(values, places).ravel()[:count], 0)


def _packing(wanted: Array) -> tuple[Array, Array]:
    """The permutation that puts the `wanted` first, and its inverse."""
    index = jnp.arange(len(wanted), dtype=jnp.int32)
    if len(wanted) > FEW_RUNS:
        before = jnp.cumsum(wanted, dtype=jnp.int32) - wanted
        places = jnp.where(wanted, before, wanted.sum(dtype=jnp.int32) + index - before)
        return jnp.zeros_like(index).at[places].set(index, unique_indices=True), places
    key = stored(jnp.where(wanted, index, index + len(wanted)))
    places = stored((key < key[:, None]).sum(axis=1, dtype=jnp.int32))
    return stored(((places == index[:, None]) * index).sum(axis=1, dtype=jnp.int32)), places
