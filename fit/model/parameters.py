"""The values of a model's parameters, for many lanes at once: a lane is a chain, a draw or a starting point."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from fit.model.part import Part
from fit.runtime.arrays import Array, namespace

TURN = 2 * np.pi


class Orbits(NamedTuple):
    """Each (planet, lane). v = k_cos·(cos f + e) − k_sin·sin f."""

    frequency: Array  # cycles a day
    anomaly: Array  # the mean anomaly at time zero, in turns
    e: Array
    k_cos: Array  # K cos ω
    k_sin: Array  # K sin ω

    @property
    def k(self) -> Array:
        return namespace(self.k_cos).hypot(self.k_cos, self.k_sin)

    @property
    def omega(self) -> Array:
        return namespace(self.k_cos).atan2(self.k_sin, self.k_cos)

    def select(self, planets: Any) -> "Orbits":
        """Those that the NumPy index `planets` picks."""
        return Orbits(*(values[planets] for values in self))

    def by_period(self) -> "Orbits":
        order = np.argsort(-self.frequency, axis=0)
        return Orbits(*(np.take_along_axis(np.asarray(values), order, axis=0) for values in self))


class Parameters(Part):
    """Each block's value, by its name: `Orbits`, or an array (row, lane)."""

    blocks: dict[str, Any]

    def __getitem__(self, name: str) -> Array:
        return self.blocks[name]

    @property
    def orbits(self) -> Orbits:
        return self.blocks["orbits"]

    @property
    def planets(self) -> int:
        return len(self.orbits.e)

    @property
    def lanes(self) -> int:
        return self.orbits.e.shape[1]

    def set(self, **blocks: Array | Orbits) -> "Parameters":
        """With these `blocks` changed or added."""
        return Parameters(self.blocks | blocks)

    def take(self, lanes: Any) -> "Parameters":
        """Those that the NumPy index `lanes` picks."""
        if isinstance(lanes, np.ndarray) and lanes.dtype.kind == "i":  # for which indexing is several times slower
            return jax.tree.map(lambda values: values.take(lanes, axis=1), self)
        return jax.tree.map(lambda values: values[:, lanes], self)


def join(parts: Sequence[Parameters]) -> Parameters:
    """The lanes of all `parts`, with the blocks that they share."""
    names = [name for name in parts[0].blocks if all(name in part.blocks for part in parts)]
    shared = [{name: part.blocks[name] for name in names} for part in parts]
    return Parameters(jax.tree.map(lambda *values: np.concatenate(values, axis=1), *shared))


def conjunction_anomaly(e: Array, cos_omega: Array, sin_omega: Array) -> Array:
    """The mean anomaly, in turns, at which a planet of this `e`, `cos_omega` and `sin_omega` transits: f = 90° − ω."""
    xp = namespace(e, cos_omega)
    height = xp.sqrt(1 - e * e) * cos_omega
    return (xp.atan2(height, e + sin_omega) - e * height / (1 + e * sin_omega)) / TURN


def nearest_image(value: Array, centre: Array | float, period: Array | float) -> Array:
    """`value`, moved by whole multiples of `period` to lie closest to `centre`."""
    return value - period * namespace(value, centre, period).round((value - centre) / period)
