"""Hints that make XLA's CPU backend write tight loops. None changes what is computed."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import jax
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata

# These passes cut a sum into short ones, or hand it to a library. Both pay only for arrays far larger than ours.
OPTIONS: Any = {"xla_disable_hlo_passes": "dot-library-rewriter,tree_reduction_rewriter"}

_identity = jax.jit(lambda values: values)


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def stored(values: Any) -> Any:
    """Computed once and kept. XLA would repeat the formula inside every loop that uses it, and so for its gradient."""
    return values if isinstance(values, np.ndarray) or not on_cpu() else _barrier(values)


@jax.custom_vjp
def _barrier(values: Any) -> Any:
    return jax.tree.map(lambda leaf: set_xla_metadata(_identity(leaf), inlineable="false"), values)


_barrier.defvjp(lambda values: (_barrier(values), None), lambda _, slopes: (_barrier(slopes),))


def as_one_routine(function: Callable) -> Callable:
    """Compiled whole, where XLA would compile each loop apart and call them in turn. For plain arithmetic only."""
    if not on_cpu():
        return function
    inner = jax.jit(function)

    @wraps(function)
    def whole(*arguments: Any) -> Any:
        return set_xla_metadata(inner(*arguments), inlineable="false", xla_cpu_small_call="true")

    return whole


def sums(*terms: jax.Array) -> list[jax.Array]:
    """Of each term over its last axis, in one loop, and returned in double precision."""
    zeros = (np.zeros((), terms[0].dtype),) * len(terms)
    totals = jax.lax.reduce(terms, zeros, lambda a, b: tuple(map(jax.lax.add, a, b)), (terms[0].ndim - 1,))
    return [total.astype(float) for total in totals]
