"""The few shapes that stars are padded to, since every new shape costs a compilation."""

import numpy as np

from fit.runtime.arrays import Array
from fit.spec.observations import MAX_INSTRUMENTS, Observations


def padded_epochs(count: int) -> int:
    """The length that `count` epochs are padded to: 16, 32, 64, 128, 256, 384, 512, 768, ...

    The steps are finer where the padding would cost more than the compilation.
    """
    size = max(16, 1 << (count - 1).bit_length())
    return size * 3 // 4 if size >= 512 and count <= size * 3 // 4 else size


def shape_key(observations: Observations) -> tuple[int, int]:
    """The padded numbers of epochs and instruments of `observations`. Stars with equal keys share their kernels."""
    epochs = padded_epochs(len(observations))
    sizes = (1, 4, 8, 16, MAX_INSTRUMENTS)
    return epochs, next((size for size in sizes if size >= len(observations.instruments)), MAX_INSTRUMENTS)


def pad(values: Array, size: int, fill: float = 0.0, axis: int = 0) -> np.ndarray:
    """`values` as floats, lengthened to `size` with `fill` at the end of `axis`, which must not be negative."""
    shape = list(values.shape)
    shape[axis] = size
    padded = np.full(shape, fill, dtype=float)
    padded[(slice(None),) * axis + (slice(values.shape[axis]),)] = values
    return padded


def tiled(rows: np.ndarray, tiles: int, lanes: int) -> np.ndarray:
    """(call, tile, row, lane), from `rows` (row, point) that fill whole calls, each `tiles` tiles of `lanes` points."""
    return np.ascontiguousarray(rows.reshape(len(rows), -1, tiles, lanes).transpose(1, 2, 0, 3))
