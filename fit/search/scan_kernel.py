"""The scan's sums over epochs."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from emulate.compiling import stored, total
from fit import native
from fit.model.family import ModelFamily
from fit.model.noise.kalman import FilterWhitener
from fit.model.noise.whitening import Whitener
from fit.native.curve import native_curve
from fit.runtime.kernels import Kernel
from fit.runtime.padding import pad, padded_epochs, tiled

_TILE_POINTS = 8192  # epochs × orbits that stay in the processor's cache
_TRIALS = 4096  # in one call


def normal_equations(
    family: ModelFamily, whitener: Whitener, rows: np.ndarray, precision: type
) -> Callable[[np.ndarray], np.ndarray]:
    """From shapes (frequency, anomaly, e), the sums (cc, cs, ss, and the data's pulls on c and s), each by trial.

    They are at the epochs of `family`, under its noise's `whitener`, in this `precision`. The first of `rows`
    (row, epoch) is the data's, and the others are what adjusts.
    """
    library, keplerians = native.instead_of_xla(), family.velocities.keplerians
    if (
        library
        and type(whitener) in (Whitener, FilterWhitener)
        and (curve := native_curve(library, keplerians.forward))
    ):
        return library.Scan(
            curve, family.time, jax.tree.leaves(whitener), rows, precision is np.float32
        ).normal_equations
    epochs = padded_epochs(len(family.time))
    size = next((size for size in (8, 16, 32) if len(rows) <= size), -(-len(rows) // 64) * 64)
    rows = pad(pad(rows, size), epochs, axis=1).astype(precision)
    constants = keplerians, pad(family.time, epochs), whitener.for_kernel(epochs, precision), rows
    kernel = Kernel(_normal_equations, constants, plain=family.velocities.noise.padded)
    return partial(_in_tiles, kernel, 1 << max((_TILE_POINTS // epochs).bit_length() - 1, 4))


def _in_tiles(kernel: Kernel, lanes: int, shapes: np.ndarray) -> np.ndarray:
    count = shapes.shape[1]
    blocks = tiled(pad(shapes, -(-count // _TRIALS) * _TRIALS, axis=1), _TRIALS // lanes, lanes)
    tiles = -(-np.minimum(count - _TRIALS * np.arange(len(blocks)), _TRIALS) // lanes)
    results = np.concatenate([kernel(*call) for call in zip(blocks, tiles, strict=True)])
    return results.transpose(1, 0, 2).reshape(5, -1)[:, :count]


def _normal_equations(constants: tuple, shapes: jax.Array, tiles: jax.Array) -> jax.Array:
    """(tile, 5, lane), for the first `tiles` of `shapes` (tile, 3, lane). The first of `rows` is the data's."""
    keplerians, time, whitener, rows = constants

    def tile(index: jax.Array, results: jax.Array) -> jax.Array:
        frequency, anomaly, e = stored(shapes[index])[:, :, None]
        c, s = stored(keplerians.basis(time * frequency + anomaly, e, rows.dtype))
        on_c, on_s = stored([total(rows[:, None] * curve) for curve in (c, s)])
        pairs = zip(whitener.products(c, s), (on_c, on_c, on_s), (on_c, on_s, on_s), strict=True)
        left = stored([whole - (p[1:] * q[1:]).sum(axis=0) for whole, p, q in pairs])
        return jax.lax.dynamic_update_index_in_dim(results, jnp.stack([*left, on_c[0], on_s[0]]), index, 0)

    return jax.lax.fori_loop(0, tiles, tile, jnp.zeros((len(shapes), 5, shapes.shape[2])))
