"""One formula serves both the host, in NumPy, and compiled kernels, in JAX."""

from types import ModuleType
from typing import TypeAlias

import jax
import numpy as np

Array: TypeAlias = np.ndarray | jax.Array


def namespace(*arrays: object) -> ModuleType:
    """jax.numpy if any of `arrays` is JAX's, and otherwise NumPy."""
    return jax.numpy if any(isinstance(array, jax.Array) for array in arrays) else np
