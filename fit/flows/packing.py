"""Fixed shapes for compiled code, so that a survey compiles each flow a few times and not once a star."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import jax
import numpy as np
from flax import nnx

import emulate  # noqa: F401  (turns on 64-bit mode)
from fit.padding import pad

BLOCK = 1024  # points that pass through a flow in one call


def padded_size(count: int) -> int:
    return max(16, 1 << (count - 1).bit_length())


def pad_coordinates(points: np.ndarray) -> np.ndarray:
    return pad(points, padded_size(points.shape[1]), axis=1)


def in_blocks(function: Callable[..., tuple[jax.Array, ...]], *arrays: np.ndarray) -> list[np.ndarray]:
    """Apply a compiled function of BLOCK rows to arrays with any positive number of rows."""
    count = len(arrays[0])
    blocks = np.minimum(np.arange(-(-count // BLOCK) * BLOCK), count - 1).reshape(-1, BLOCK)
    results = [function(*(array[rows] for array in arrays)) for rows in blocks]
    return [np.concatenate(parts)[:count] for parts in zip(*results, strict=True)]


@dataclass(frozen=True, eq=False)
class Layout:
    """Rebuilds a module from one flat vector, which is several times cheaper than a tree to pass and to update."""

    structure: Any
    shapes: tuple[tuple[int, ...], ...]

    def unpack(self, vector: jax.Array | np.ndarray) -> Any:
        leaves, start = [], 0
        for shape in self.shapes:
            leaves.append(vector[start : start + math.prod(shape)].reshape(shape))
            start += math.prod(shape)
        return jax.tree.unflatten(self.structure, leaves)


_one_layout = cache(Layout)  # so that jit can compare layouts by identity


def pack(module: nnx.Module) -> tuple[Layout, np.ndarray]:
    leaves, structure = jax.tree.flatten(module)
    layout = _one_layout(structure, tuple(leaf.shape for leaf in leaves))
    return layout, np.concatenate([np.ravel(leaf) for leaf in leaves])
