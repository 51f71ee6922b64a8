"""Hints that make XLA's CPU backend write tight loops. None changes what is computed.

They lean on XLA's internals, so RVEMU_XLA_HINTS=0 in the environment turns them all off.
"""

import os
from collections.abc import Callable
from functools import wraps
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata

_identity = jax.jit(lambda values: values)


def on_cpu() -> bool:
    """Whether JAX computes on a CPU. Asking starts its backend."""
    return jax.default_backend() == "cpu"


def hints_on() -> bool:
    """Whether the hints here apply: on a CPU, unless RVEMU_XLA_HINTS is 0. Kernels already compiled keep theirs."""
    return os.environ.get("RVEMU_XLA_HINTS") != "0" and on_cpu()


def compiler_options() -> dict[str, Any]:
    """For the argument of `jax.jit` with this name."""
    if not hints_on():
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
    """`values`, a pytree of arrays, computed once and kept.

    XLA would repeat their formula inside every loop that uses them, and so for their gradient.
    """
    on_host = not any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(values))
    return values if on_host or not hints_on() else _barrier(values)


@jax.custom_vjp
def _barrier(values: Any) -> Any:
    return jax.tree.map(lambda leaf: set_xla_metadata(_identity(leaf), inlineable="false"), values)


_barrier.defvjp(lambda values: (_barrier(values), None), lambda _, slopes: (_barrier(slopes),))


@jax.custom_jvp
def stored_values(values: Any) -> Any:
    """As `stored`, in a form that also works in forward mode: under `jvp`, `jacfwd` and `hessian`."""
    return stored(values)


@stored_values.defjvp
def _stored_jvp(primals: tuple, tangents: tuple) -> tuple[Any, Any]:
    slopes = tangents[0]
    if hints_on():
        with set_xla_metadata(inlineable="false"):  # set in this way, it survives the transposition in `grad`
            slopes = jax.tree.map(_identity, slopes)
    return stored_values(*primals), slopes


def as_one_routine(function: Callable) -> Callable:
    """`function`, which must be plain arithmetic, compiled whole. XLA would compile each loop apart."""
    if not hints_on():
        return function
    inner = jax.jit(function)

    @wraps(function)
    def whole(*arguments: Any) -> Any:
        return set_xla_metadata(inner(*arguments), inlineable="false", xla_cpu_small_call="true")

    return whole


def total(terms: Any) -> jax.Array:
    """The sum of `terms` over the last axis, the only one along which XLA vectorises a sum, in double precision."""
    return terms.sum(axis=-1).astype(float)
