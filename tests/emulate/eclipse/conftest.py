import functools

import jax
import pytest

QUICK = {"xla_backend_optimization_level": 0, "xla_llvm_disable_expensive_passes": True}
OLDER_EMITTERS = {"xla_cpu_use_fusion_emitters": False}


@functools.cache
def quick_options():
    try:
        jax.jit(abs, compiler_options=OLDER_EMITTERS)(1.0)
    except jax.errors.JaxRuntimeError:  # a release that no longer has them
        return QUICK
    return QUICK | OLDER_EMITTERS


@pytest.fixture(scope="session")
def quick_jit():
    """jit for kernels that are large and run briefly: optimising them would take most of the tests' time."""
    return functools.partial(jax.jit, compiler_options=quick_options())
