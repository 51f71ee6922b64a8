"""The settings under which the peers that use JAX run fastest. Those of `emulate.compiling` would halve their speed."""

from collections.abc import Callable
from typing import Any

import jax
from benchmarks.worker import DOUBLE

OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_enable_fast_math": True,
    "xla_cpu_fast_math_honor_nans": True,  # a sampler rejects by these two
    "xla_cpu_fast_math_honor_infs": True,
}


def use_precision(precision: str) -> None:
    """To be called before any other use of JAX."""
    jax.config.update("jax_enable_x64", precision == DOUBLE)
    jax.config.update("jax_cpu_enable_async_dispatch", False)


def compiled(function: Callable) -> Callable:
    """It returns only when the work is done."""
    call = jax.jit(function, compiler_options=OPTIONS)

    def finished(*arguments: Any) -> Any:
        return jax.block_until_ready(call(*arguments))

    return finished
