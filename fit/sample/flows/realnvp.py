"""Affine coupling layers (Dinh et al. 2017), conditioned on a label so that one network serves every mode."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from fit.sample.flows.blocks import pad_coordinates, padded_size

LAYERS = 4
HIDDEN = 32


class RealNVP(nnx.Module):
    """Starts as the identity. Points are (points, padded dimension), and `masks` come from `coupling_masks`."""

    def __init__(self, dimension: int, labels: int, rng: np.random.Generator) -> None:
        size = padded_size(dimension)
        self.hidden = nnx.Param(rng.standard_normal((LAYERS, size, HIDDEN)) / np.sqrt(dimension))
        self.label_bias = nnx.Param(rng.standard_normal((LAYERS, padded_size(labels), HIDDEN)))
        self.output = nnx.Param(np.zeros((LAYERS, HIDDEN, 2 * size)))

    def forward(self, noise: jax.Array, labels: jax.Array, masks: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The points that `noise` (point, padded dimension) becomes, and ln |det ∂points/∂noise|.

        `labels` (point,) are the modes that they belong to. `masks` (layer, padded dimension) mark what each layer
        moves.
        """
        return self._couple(noise, labels, masks, invert=False)

    def inverse(self, points: jax.Array, labels: jax.Array, masks: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The noise that gives `points`, and the log-determinant of `forward` for the same `labels` and `masks`."""
        return self._couple(points, labels, masks, invert=True)

    def _couple(self, z: jax.Array, labels: jax.Array, masks: jax.Array, invert: bool) -> tuple[jax.Array, jax.Array]:
        chosen = jax.nn.one_hot(labels, self.label_bias[...].shape[1], dtype=z.dtype)

        def couple(z: jax.Array, layer: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
            hidden, label_bias, output, moved = layer
            # Bounded units leave the tails as heavy as the base distribution's.
            shift, raw = jnp.split(_squash((z * (1 - moved)) @ hidden + chosen @ label_bias) @ output, 2, axis=1)
            shift, log_scale = moved * shift, moved * _squash(raw)
            z = (z - shift) * jnp.exp(-log_scale) if invert else z * jnp.exp(log_scale) + shift
            return z, log_scale.sum(axis=1)

        layers = self.hidden[...], self.label_bias[...], self.output[...], masks
        z, log_dets = jax.lax.scan(couple, z, layers, reverse=invert)
        return z, log_dets.sum(axis=0)


def coupling_masks(dimension: int, rng: np.random.Generator) -> np.ndarray:
    """(layer, padded dimension): one where a layer moves a coordinate. Padding never moves.

    Each pair of layers moves a half of the `dimension` coordinates, chosen by `rng`, and then the other half.
    """
    halves = [rng.permutation(dimension) % 2 for _ in range(LAYERS // 2)]
    return pad_coordinates(np.array([mask for half in halves for mask in (half, 1 - half)]))


def _squash(values: jax.Array) -> jax.Array:
    return values * jax.lax.rsqrt(1 + values**2)
