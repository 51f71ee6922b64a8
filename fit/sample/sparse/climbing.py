"""Gauss–Newton ascent from tens of thousands of orbits at once, in white Gaussian noise."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from emulate.compiling import stored
from fit.model.parameters import Orbits
from fit.model.signals.keplerian import Keplerians
from fit.runtime.arrays import Array
from fit.runtime.kernels import Kernel
from fit.runtime.padding import pad, tiled
from fit.sample.sparse.conditional import shape_slopes
from fit.sample.sparse.normal_equations import Cholesky, dot

_LANES, _TILES = 128, 16
_REACH = (0.15, 0.12, 0.1)  # of one step: in cycles over the baseline, in e, and in turns
_HIGHEST_E = 0.97
_BASIN = 0.05  # of the curve's rms: the misfit at which tempering sets out


class Climbed(NamedTuple):
    """Each (orbit,). Volumes are in frequency, e and anomaly, or in frequency alone for a circular orbit."""

    frequency: np.ndarray
    e: np.ndarray
    anomaly: np.ndarray
    k_cos: np.ndarray
    k_sin: np.ndarray
    log_height: np.ndarray  # of the likelihood at the peak, integrated over K cos ω and K sin ω
    log_volume: np.ndarray
    log_basin: np.ndarray  # its volume where tempering sets out

    def orbits(self) -> Orbits:
        return Orbits(*np.stack([self.frequency, self.anomaly, self.e, self.k_cos, self.k_sin])[:, None])


class Climber:
    """For orbits of `keplerians` at `time` (epoch, 1), which spans this `baseline`.

    K may be about as large as `widest`, and the velocities' zero point as `offset`.
    """

    def __init__(self, keplerians: Keplerians, time: Array, baseline: float, widest: float, offset: float) -> None:
        ridges = np.array([widest, widest, offset]) ** -2.0
        self._kernel = Kernel(_climb, (keplerians, time, np.array(_REACH) / [baseline, 1, 1], ridges))

    def __call__(self, shapes: np.ndarray, velocity: np.ndarray, weights: np.ndarray, steps: int) -> Climbed:
        """So many `steps` from `shapes` (frequency, e, anomaly), each with its `velocity` and `weights` (epoch, orbit).

        A circular orbit stays so.
        """
        count, size = shapes.shape[1], _LANES * _TILES
        rows = pad(np.vstack([shapes, velocity, weights]), -(-count // size) * size, axis=1)
        results = np.concatenate([self._kernel(block, np.array(steps)) for block in tiled(rows, _TILES, _LANES)])
        return Climbed(*results.transpose(1, 0, 2).reshape(len(Climbed._fields), -1)[:, :count])


def _climb(constants: tuple, packed: jax.Array, steps: jax.Array) -> jax.Array:
    def tile(rows: jax.Array) -> jax.Array:
        start = jnp.concatenate([rows[:3], jnp.zeros((len(Climbed._fields) - 3, rows.shape[1]))])
        return jax.lax.fori_loop(0, steps, partial(_step, *constants, *jnp.split(rows[3:], 2)), start)

    return jax.lax.map(tile, packed)


def _step(
    keplerians: Keplerians,
    time: Array,
    reach: Array,
    ridges: Array,
    y: Array,
    weights: Array,
    index: int,
    last: jax.Array,
) -> jax.Array:
    """One of Gauss–Newton, with the height that it expects to reach."""
    frequency, e, anomaly = last[:3]

    def product(a: Array, b: Array) -> jax.Array:
        return stored(dot(list(weights * a), list(b)))

    c, s = stored(keplerians.basis(time * frequency + anomaly, e))
    basis = c, s, jnp.ones_like(c)
    linear = Cholesky(lambda i, j: product(basis[i], basis[j]), list(ridges))

    def explained(curve: Array) -> list[Array]:
        return linear.whitened([product(each, curve) for each in basis])

    k_cos, k_sin, _ = best = linear.solved(white := explained(y))
    by_frequency, *by_shape = shape_slopes(time, c, s, e, k_cos, k_sin)
    columns, left = stored(([by_frequency, *(each * (e > 0) for each in by_shape)], y - dot(best, basis)))
    overlaps = [explained(each) for each in columns]
    curvature = [
        [product(columns[i], columns[j]) - dot(overlaps[i], overlaps[j]) for j in range(i + 1)] for i in range(3)
    ]
    power = product(y, y)
    chi2 = jnp.maximum(power - dot(white, white), 0)
    # A poor fit takes short steps, as if its noise were as large as its misfit.
    damping = 1 + chi2 / 4
    peak = Cholesky(lambda i, j: curvature[i][j], [damping * each**-2 for each in reach])
    pull = peak.whitened([product(each, left) for each in columns])
    step = peak.solved(pull)
    widening = 2 + _BASIN**2 * power / 4
    basin = Cholesky(lambda i, j: curvature[i][j] / widening, [each**-2 for each in reach])
    idle = jnp.where(e > 0, 0.0, jnp.log(reach[1] * reach[2]))
    height = -0.5 * (chi2 - dot(pull, pull)) - jnp.log(linear.determinant)
    volume = -jnp.log(peak.determinant) - idle + jnp.where(e > 0, 0.0, jnp.log(damping))
    moved = e + step[1]
    shape = jnp.abs(frequency + step[0]), jnp.minimum(jnp.abs(moved), _HIGHEST_E), anomaly + step[2] + 0.5 * (moved < 0)
    return jnp.stack([*shape, k_cos, k_sin, height, volume, -jnp.log(basin.determinant) - idle])
