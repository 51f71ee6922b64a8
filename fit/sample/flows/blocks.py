"""Fixed shapes for compiled code, so that a survey compiles each flow a few times and not once a star."""

from collections.abc import Callable

import jax
import numpy as np

import emulate  # noqa: F401  (turns on 64-bit mode)
from fit.runtime.padding import pad

BLOCK = 1024  # points that pass through a flow in one call


def padded_size(count: int) -> int:
    """The least power of two, from 16 up, that holds `count` coordinates or labels."""
    return max(16, 1 << (count - 1).bit_length())


def pad_coordinates(points: np.ndarray) -> np.ndarray:
    """`points` (point, dimension), with columns of zeros added up to the `padded_size`."""
    return pad(points, padded_size(points.shape[1]), axis=1)


def in_blocks(function: Callable[..., tuple[jax.Array, ...]], *arrays: np.ndarray) -> list[np.ndarray]:
    """The outputs of `function`, compiled for BLOCK rows, on `arrays` that share any positive number of rows."""
    count = len(arrays[0])
    blocks = np.minimum(np.arange(-(-count // BLOCK) * BLOCK), count - 1).reshape(-1, BLOCK)
    results = [function(*(array[rows] for array in arrays)) for rows in blocks]
    return [np.concatenate(parts)[:count] for parts in zip(*results, strict=True)]
