"""The summed velocity of planets that do not attract each other."""

from collections.abc import Sequence
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from emulate import EXACT, ForwardModel, differentiable_shape
from emulate.compiling import stored
from fit import native
from fit.model.data import Epochs
from fit.model.key import ModelKey
from fit.model.layout import Block
from fit.model.parameters import Orbits, Parameters
from fit.model.planets import Planets
from fit.model.signals.base import Signal
from fit.model.star_priors import StarPriors
from fit.native.curve import native_curve
from fit.runtime.arrays import Array, namespace
from fit.runtime.kernels import Kernel
from fit.runtime.padding import pad, padded_epochs

_TILE_POINTS = 8192  # epochs × lanes
_MOST_EPOCHS = 512  # in one call from the host, so that few sizes are compiled


class Keplerians(Signal):
    forward: ForwardModel

    @classmethod
    def for_star(cls, priors: StarPriors, forward: ForwardModel) -> Self:
        return cls(forward)

    def blocks(self, priors: StarPriors, key: ModelKey) -> Sequence[Block]:
        return [Planets(priors.planets(key.planets), priors.reference_time, priors.baseline, priors.widest)]

    def predict(self, parameters: Parameters, epochs: Epochs) -> Array:
        return self.velocity(parameters.orbits, epochs.time)

    def exact(self) -> Self:
        return type(self)(EXACT)

    def velocity(self, orbits: Orbits, time: Array) -> Array:
        """(epoch, lane), for `orbits` at `time` (epoch, 1)."""
        if namespace(*orbits, time) is np:
            if curve := native_curve(native.library(), self.forward):
                return curve.velocity(np.stack(orbits), time)
            starts = range(0, len(time), _MOST_EPOCHS)
            return np.concatenate([self._on_host(orbits, np.asarray(time[at : at + _MOST_EPOCHS])) for at in starts])
        frequency, anomaly, e, k_cos, k_sin = (jnp.asarray(value)[:, None] for value in orbits)
        cos_f, sin_f = differentiable_shape(self.forward, time * frequency + anomaly, e)
        return sum(k_cos * (cos_f + e) - k_sin * sin_f, jnp.zeros(cos_f.shape[1:]))

    def basis(self, phase: jax.Array, e: jax.Array, dtype: DTypeLike = float) -> tuple[jax.Array, jax.Array]:
        """The curves that K cos ω and K sin ω multiply, at `phase` (in turns) and `e`, in the precision `dtype`.

        The scan and the sparse route solve for those two. Not for differentiating.
        """
        cos_f, sin_f = self.forward.shape_for_reuse(phase, self.forward.prepare(e), dtype)
        return cos_f + stored(e.astype(dtype)), -sin_f

    def directions(self, parameters: Parameters, epochs: Epochs, blocks: Sequence[Block]) -> np.ndarray:
        (block,), columns = blocks, [np.zeros((len(epochs.time), 0))]
        assert isinstance(block, Planets)
        for n, planet in enumerate(block.planets):
            frequency, anomaly, e, k_cos, k_sin = (float(value[n, 0]) for value in parameters.orbits)
            lanes = [
                (frequency, anomaly, e, k_cos, k_sin),
                (frequency, anomaly + 1e-5, e, k_cos, k_sin),
                (frequency, anomaly, e, -k_sin, k_cos),
            ]
            curve, later, turned = np.hsplit(self.velocity(Orbits(*np.array(lanes).T[:, None]), epochs.time), 3)
            columns.append(curve)
            if planet.ephemeris is None:
                columns += [later - curve, (later - curve) * epochs.time, *[turned] * (e > 0.01)]
        return np.hstack(columns)

    def _on_host(self, orbits: Orbits, time: np.ndarray) -> np.ndarray:
        """Through one small kernel for each padded number of epochs."""
        (planets, lanes), size = orbits.e.shape, padded_epochs(len(time))
        if not planets:
            return np.zeros((len(time), lanes))
        kernel, width = Kernel(_one_planet, (self, pad(time, size))), _TILE_POINTS // size
        values = pad(np.stack(orbits), -(-lanes // width) * width, axis=2)
        total = np.zeros((len(time), values.shape[2]))
        for planet in range(planets):
            for start in range(0, lanes, width):
                tile = slice(start, start + width)
                total[:, tile] += kernel(values[:, planet : planet + 1, tile])[: len(time)]
        return total[:, :lanes]


def _one_planet(constants: tuple[Keplerians, jax.Array], rows: jax.Array) -> Array:
    signal, time = constants
    return signal.velocity(Orbits(*rows), time)
