"""A diagonal Gaussian pushed through planar layers, z → z + u·tanh(w·z + b) (Rezende & Mohamed 2015)."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from fit.sample.flows.blocks import pad_coordinates, padded_size

_MOST_SQUEEZE = 0.98  # a layer is invertible while u·w > −1; the margin keeps the inverse well conditioned
_NEWTON_STEPS = 12

Triple = tuple[jax.Array, jax.Array, jax.Array]


class PlanarFlow(nnx.Module):
    """Starts as the identity; with no layers it is the Gaussian alone. Points are (points, padded dimension).

    Padding needs no mask: it is zero in the points and in u and w, and so it gets no gradient.
    """

    def __init__(self, dimension: int, layers: int, rng: np.random.Generator) -> None:
        size = padded_size(dimension)
        directions = rng.standard_normal((layers, dimension))
        self.mean = nnx.Param(np.zeros(size))
        self.log_scale = nnx.Param(np.zeros(size))
        self.u = nnx.Param(np.zeros((layers, size)))
        self.w = nnx.Param(pad_coordinates(0.7 * directions / np.linalg.norm(directions, axis=1, keepdims=True)))
        self.b = nnx.Param(0.5 * rng.standard_normal(layers))

    def forward(self, noise: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        """The points, ln |det ∂points/∂noise|, and the gradient of the flow's log density at the points.

        `noise` (point, padded dimension) is standard normal, and zero in the padding.
        """

        def push(carry: Triple, layer: Triple) -> tuple[Triple, None]:
            (z, log_det, score), (u, w, b) = carry, layer
            bend = jnp.tanh(z @ w + b)
            slope = 1 - bend**2
            det = 1 + slope * (u @ w)
            # The change of variables, with the Jacobian inverted by the Sherman–Morrison formula.
            score = score + jnp.outer((2 * bend * slope * (u @ w) / det - slope * (score @ u)) / det, w)
            return (z + jnp.outer(bend, u), log_det + jnp.log(det), score), None

        scale = jnp.exp(self.log_scale[...])
        start = self.mean[...] + scale * noise, jnp.full(len(noise), self.log_scale[...].sum()), -noise / scale
        return jax.lax.scan(push, start, self._layers())[0]

    def inverse(self, points: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The noise that gives `points` (point, padded dimension), and the same log-determinant as `forward`."""

        def pull(z: jax.Array, layer: Triple) -> tuple[jax.Array, jax.Array]:
            u, w, b = layer
            bend = jnp.tanh(_solve(z @ w + b, u @ w))
            return z - jnp.outer(bend, u), jnp.log1p((1 - bend**2) * (u @ w))

        z, log_dets = jax.lax.scan(pull, points, self._layers(), reverse=True)
        return (z - self.mean[...]) * jnp.exp(-self.log_scale[...]), log_dets.sum(axis=0) + self.log_scale[...].sum()

    def _layers(self) -> Triple:
        """With u moved along w until the layer is invertible. Zero stays zero."""
        u, w = self.u[...], self.w[...]
        free = jnp.sum(u * w, axis=1)
        bounded = jax.nn.softplus(free + math.log(math.expm1(_MOST_SQUEEZE))) - _MOST_SQUEEZE
        return u + ((bounded - free) / jnp.sum(w * w, axis=1))[:, None] * w, w, self.b[...]


def _solve(total: jax.Array, gain: jax.Array) -> jax.Array:
    """a + gain·tanh(a) = total. Newton's method starts on the side from which it cannot overshoot."""
    size = jnp.abs(total)

    def improve(_: jax.Array, a: jax.Array) -> jax.Array:
        bend = jnp.tanh(a)
        return a - (a + gain * bend - size) / (1 + gain * (1 - bend**2))

    near, far = size / (1 + gain), size - gain
    start = jnp.where(gain > 0, jnp.maximum(near, far), jnp.minimum(near, far))
    return jnp.sign(total) * jax.lax.fori_loop(0, _NEWTON_STEPS, improve, start)
