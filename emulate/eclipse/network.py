"""The Flax network that is trained. `EclipseEmulator` runs the same layers without importing Flax."""

from itertools import pairwise

from flax import nnx
from jax import Array

from .emulator import OUTPUTS, Weights, scaled
from .features import FEATURES, Inputs
from .head import HEAD_FEATURES, HEAD_UNITS, Layer, Overlap, learned_share


class StarNetwork(nnx.Module):
    """A star and its companion at one separation in; how it differs from a uniform sphere out, from every side."""

    def __init__(self, width: int, depth: int, rngs: nnx.Rngs) -> None:
        sizes = [FEATURES, *[width] * depth]
        self.hidden = nnx.List([nnx.Linear(inputs, outputs, rngs=rngs) for inputs, outputs in pairwise(sizes)])
        self.output = nnx.Linear(width, OUTPUTS, kernel_init=nnx.initializers.zeros, rngs=rngs)
        self.head = nnx.Linear(HEAD_FEATURES, HEAD_UNITS, rngs=rngs)

    def __call__(self, inputs: Inputs, overlap: Overlap) -> tuple[Array, Array]:
        """The harmonics of the light (star, harmonic), and the share hidden in each `overlap` (view, star)."""
        units = inputs.features
        for layer in self.hidden:
            units = nnx.silu(layer(units))
        light, terms = scaled(self.output(units), inputs)
        return light, learned_share(_plain(self.head), terms.T[:, None], overlap)

    def weights(self) -> Weights:
        return Weights(tuple(map(_plain, [*self.hidden, self.output])), _plain(self.head))


def _plain(layer: nnx.Linear) -> Layer:
    assert layer.bias is not None
    return Layer(layer.kernel[...], layer.bias[...])
