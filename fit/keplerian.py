"""The summed velocity of several orbits at many epochs, for many parameter sets at once."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from emulate import ForwardModel, differentiable_shape
from fit.kernels import Kernel
from fit.padding import pad, padded_epochs

_TILE_POINTS = 8192  # epochs × lanes


class Orbits(NamedTuple):
    """Each (planet, lane), in NumPy or JAX. v = k_cos·(cos f + e) − k_sin·sin f."""

    frequency: Any  # cycles a day
    anomaly: Any  # the mean anomaly at time zero, in turns
    e: Any
    k_cos: Any  # K cos ω
    k_sin: Any  # K sin ω


def signal(model: ForwardModel, time: jax.Array, orbits: Orbits) -> jax.Array:
    """(epoch, lane), for `time` (epoch, 1)."""
    frequency, anomaly, e, k_cos, k_sin = (value[:, None] for value in orbits)
    cos_f, sin_f = differentiable_shape(model, time * frequency + anomaly, e)
    return sum(k_cos * (cos_f + e) - k_sin * sin_f, jnp.zeros(cos_f.shape[1:]))


class Curves:
    """`signal` for NumPy arrays of any size, through one small kernel for each padded number of epochs."""

    def __init__(self, model: ForwardModel, time: np.ndarray) -> None:
        self._epochs = len(time)
        size = padded_epochs(len(time))
        self._kernel, self._lanes = Kernel(_one_planet, (model, pad(time, size))), max(_TILE_POINTS // size, 16)

    def __call__(self, orbits: Orbits) -> np.ndarray:
        lanes = orbits.e.shape[1]
        values = pad(np.stack(orbits), -(-lanes // self._lanes) * self._lanes, axis=2)
        total = np.zeros((self._epochs, values.shape[2]))
        for planet in range(values.shape[1]):
            for start in range(0, lanes, self._lanes):
                tile = slice(start, start + self._lanes)
                total[:, tile] += self._kernel(values[:, planet : planet + 1, tile])[: self._epochs]
        return total[:, :lanes]


def host_signal(model: ForwardModel, time: np.ndarray, orbits: Orbits) -> np.ndarray:
    return Curves(model, time)(orbits)


def _one_planet(constants: tuple[ForwardModel, jax.Array], rows: jax.Array) -> jax.Array:
    return signal(*constants, Orbits(*rows))
