"""Hints that make XLA's CPU backend write tight loops. None changes what is computed."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import jax
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata

_identity = jax.jit(lambda values: values)


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def compiler_options() -> dict[str, Any]:
    if not on_cpu():
        return {}
    return {
        # The first two cut a sum into short ones, or hand it to a library. They pay only for far larger arrays.
        # The last splits loops over threads, and with `as_one_routine` then writes invalid code.
        "xla_disable_hlo_passes": "dot-library-rewriter,tree_reduction_rewriter,cpu-parallel-task-assigner",
        # Half the time to compile, for loops that run as fast.
        "xla_backend_optimization_level": 1,
        "xla_llvm_disable_expensive_passes": True,
    }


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


def total(terms: jax.Array) -> jax.Array:
    """The sum over the last axis, the only one along which XLA vectorises a sum, returned in double precision."""
    return terms.sum(axis=-1).astype(float)
