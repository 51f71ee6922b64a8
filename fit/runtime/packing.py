"""A pytree as one vector, which is several times cheaper to pass to compiled code and to update."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import jax
import numpy as np

from fit.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Packing:
    """What it takes to rebuild a tree. Equal packings are one object, so that jit can compare them by identity.

    `jax.flatten_util.ravel_pytree` would send the leaves to the device, and give a new function to compile each time.
    """

    structure: Any
    kinds: tuple[tuple[tuple[int, ...], np.dtype], ...]  # each leaf's shape and type

    def unpack(self, vector: Array) -> Any:
        """The tree in `vector`. Leaves that were in double precision take the vector's own."""
        sizes = [math.prod(shape) for shape, _ in self.kinds]
        parts: Sequence[Array] = (
            jax.lax.split(vector, sizes) if isinstance(vector, jax.Array) else np.split(vector, np.cumsum(sizes))
        )
        return self.structure.unflatten(
            part.reshape(shape).astype(vector.dtype if kind == np.float64 else kind)
            for part, (shape, kind) in zip(parts, self.kinds, strict=False)
        )


_one_packing = cache(Packing)


def pack(tree: Any) -> tuple[Packing, np.ndarray]:
    """The leaves of `tree` as one vector in double precision, and the way back."""
    leaves, structure = jax.tree.flatten(tree)
    leaves = [np.asarray(leaf) for leaf in leaves]
    kinds = tuple((leaf.shape, leaf.dtype) for leaf in leaves)
    return _one_packing(structure, kinds), np.concatenate(leaves, axis=None, dtype=float)
