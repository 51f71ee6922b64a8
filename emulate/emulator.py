"""The learned curve: a network that runs once an orbit, and a rational function that runs at each epoch."""

import functools
import hashlib
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike
from numpy.typing import NDArray

from .model import TINY, ForwardModel, single_turn
from .polynomials import horner
from .storage import WeightsFile, read_weights, write_weights

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.h5")


class Weights(NamedTuple):
    """The two dense layers of `network.CoefficientNetwork`, as plain arrays."""

    hidden_kernel: Array  # (1, width)
    hidden_bias: Array  # (width,)
    output_kernel: Array  # (width, 2 degree + 1)
    output_bias: Array  # (2 degree + 1,)


@dataclass(frozen=True)
class Metadata:
    """The domain that an emulator was trained on, its seed, and the largest velocity error / K then measured."""

    max_eccentricity: float
    seed: int = field(compare=False)  # left out of the comparison, so that other weights reuse compiled code
    max_error: float = field(compare=False)


def network_input(e: Array, max_eccentricity: float) -> Array:
    """((1 − e)/(1 + e))^¼, scaled so that `e` from 0 to `max_eccentricity` runs from 1 to −1.

    It stretches the high eccentricities, where the curve changes fastest.
    """
    lowest = ((1 - max_eccentricity) / (1 + max_eccentricity)) ** 0.25
    return (2 * jnp.sqrt(jnp.sqrt((1 - e) / (1 + e))) - (1 + lowest)) / (1 - lowest)


def hidden_activation(x: Array) -> Array:
    """Of the hidden layer's sums `x`. As smooth as tanh, for one division."""
    return x / (1 + x * x)


def output_activation(x: Array) -> Array:
    """Of the last layer's sums `x`: positive and of wide range like exp, for five products and a division."""
    return 1 / (1 - x / 32) ** 32


def inverse_output_activation(y: NDArray) -> NDArray:
    """The sums that `output_activation` turns into the positive coefficients `y`."""
    return 32 * (1 - y ** (-1 / 32))


def half_angle(phase: ArrayLike, coefficients: Array) -> tuple[Array, Array]:
    """(a, b) with tan(f/2) = a/b at `phase` in turns, from `coefficients` (2 degree + 1, ...) and in their precision.

    The coefficients are positive and so is v, so a and b never vanish together and nothing cancels, even in
    single precision.
    """
    if coefficients.dtype == jnp.float32:
        turn = single_turn(phase)
        v, side = jnp.abs(turn) * (1 - jnp.abs(turn)), jnp.copysign(0.5, turn) - turn
    else:
        p = phase - jnp.floor(phase)
        v, side = p - p * p, 0.5 - p
    rows = list(coefficients)
    degree = len(rows) // 2
    return v * horner(v, rows[:degree]), side * horner(v, rows[degree:])


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Emulator(ForwardModel):
    """Trained `weights` and their `metadata`. `prepare` does not check its domain: for that, see `guarded`."""

    weights: Weights
    metadata: Metadata = field(metadata={"static": True})

    name = "emulator"

    @property
    def max_eccentricity(self) -> float:
        return self.metadata.max_eccentricity

    @property
    def width(self) -> int:
        """The number of hidden units."""
        return len(self.weights.hidden_bias)

    @property
    def degree(self) -> int:
        """The degree of the head's rational function of v."""
        return len(self.weights.output_bias) // 2

    @property
    def fingerprint(self) -> str:
        """A short hash of everything that decides the curve."""
        numbers = [self.max_eccentricity, self.width, self.degree, *self.weights]
        return hashlib.sha256(b"".join(np.asarray(part, "<f8").tobytes() for part in numbers)).hexdigest()[:16]

    def prepare(self, e: ArrayLike) -> Array:
        e = jnp.asarray(e, float)
        # Rows a multiple of 512 bytes apart compete for the same cache sets, which can halve the speed of `shape`.
        padded = jnp.pad(e.ravel(), (0, 8 if e.size % 64 == 0 else 0))
        # Orbits lie along the last axis, which XLA vectorises. Products this small are faster written as sums, and
        # sums are safe from a GPU's reduced-precision matrix units.
        hidden_kernel, hidden_bias, output_kernel, output_bias = (w[..., None] for w in self.weights)
        hidden = hidden_activation(hidden_kernel[0] * network_input(padded, self.max_eccentricity) + hidden_bias)
        output = sum((row * unit for row, unit in zip(output_kernel, hidden, strict=True)), output_bias)
        return output_activation(output)[:, : e.size].reshape(len(output), *e.shape)

    def shape(self, phase: ArrayLike, coefficients: Array) -> tuple[Array, Array]:
        a, b = half_angle(phase, coefficients)
        inverse = 1 / (a * a + b * b)
        return (b * b - a * a) * inverse, 2 * a * b * inverse

    def tangent(self, phase: ArrayLike, coefficients: Array, dtype: DTypeLike = float) -> Array:
        a, b = half_angle(phase, coefficients.astype(dtype))
        return a / (b + TINY)

    def save(self, path: str | PathLike[str]) -> None:
        """Write an HDF5 file at `path` that `load_emulator` reads."""
        layers = {name: np.asarray(values) for name, values in self.weights._asdict().items()}
        write_weights(Path(path), WeightsFile(layers, **vars(self.metadata)))

    def __repr__(self) -> str:
        return (
            f"Emulator({self.fingerprint}, width {self.width}, degree {self.degree}, "
            f"e ≤ {self.max_eccentricity}, seed {self.metadata.seed})"
        )


def load_emulator(path: str | PathLike[str] | None = None) -> Emulator:
    """The emulator in `path`, or the shipped one. Its accuracy is not checked here: see `quick_error`."""
    return _shipped() if path is None else _read(Path(path))


@functools.cache
def _shipped() -> Emulator:
    # The first call may come from inside jit, and a tracer must not end up in the cache.
    with jax.ensure_compile_time_eval():
        return _read(SHIPPED_WEIGHTS)


def _read(path: Path) -> Emulator:
    file = read_weights(path)
    weights = Weights(**{name: jnp.asarray(values) for name, values in file.layers.items()})
    return Emulator(weights, Metadata(file.max_eccentricity, file.seed, file.max_error))
