"""flowMC's global proposal: pick a mode k, draw Student-t noise, pass it through a RealNVP, and place it on the mode.

One flow over raw coordinates cannot resolve period aliases that lie thousands of widths apart, so the flow works
in each mode's whitened coordinates and is told which mode it serves. Chains carry the label k and sample
p(x)·r(k|x), where r is the mode's share of the mixture density at x. The marginal of x is then p itself.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
import optax

from fit.runtime.packing import Packing, pack
from fit.runtime.target import LANES
from fit.sample.flows.blocks import in_blocks, pad_coordinates
from fit.sample.flows.realnvp import RealNVP, coupling_masks
from fit.stats.mixture import DEGREES, Mixture

_HELD_OUT = LANES // 4  # chains whose history judges the flow and does not train it
_BATCH, _STEPS_AN_EPOCH = 128, 50
_LEARNING_RATE = 6e-3
_ADAM = optax.chain(optax.clip_by_global_norm(5.0), optax.scale_by_adam())

_Training = tuple[jax.Array, optax.OptState]  # the packed parameters, and Adam's moments


@dataclass(frozen=True)
class Jumps:
    modes: Mixture
    packing: Packing
    parameters: jax.Array
    masks: np.ndarray

    @classmethod
    def untrained(cls, modes: Mixture, rng: np.random.Generator) -> Self:
        """Proposes from `modes` itself, since the flow starts as the identity. `rng` draws its weights and masks."""
        dimension = modes.means.shape[1]
        packing, parameters = pack(RealNVP(dimension, len(modes), rng))
        return cls(modes, packing, jax.device_put(parameters), coupling_masks(dimension, rng))

    def propose(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
        """`count` points (point, dimension) from `rng`, and ln q(x, k) − ln r(k|x) for the labels drawn with them."""
        dimension = self.modes.means.shape[1]
        labels = rng.choice(len(self.modes), count, p=self.modes.weights)
        noise = rng.standard_normal((count, dimension)) * np.sqrt(DEGREES / rng.chisquare(DEGREES, (count, 1)))
        flow = partial(_forward, self.packing, self.parameters, self.masks)
        white, gains = in_blocks(flow, pad_coordinates(noise), labels)
        points = np.empty_like(noise)
        for label, (mean, root) in enumerate(zip(self.modes.means, self.modes.roots, strict=True)):
            points[labels == label] = mean + white[labels == label, :dimension] @ root.T
        return points, self.modes.log_density(points) + gains

    def log_gain(self, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """What the flow adds to the mixture's log density to make ln q(x, k) − ln r(k|x).

        `points` (LANES, dimension) are the x, and `labels` (LANES,) their modes k.
        """
        return np.asarray(_gain(self.packing, self.parameters, self.masks, self._whiten(points, labels), labels)[0])

    def trained(self, history: np.ndarray, epochs: int, rng: np.random.Generator) -> Self:
        """By maximum likelihood on `history` (chain, draw, dimension), in batches drawn by `rng`.

        Of the start and the `epochs` epochs that follow, it keeps the one that best predicts the held-out chains.
        """
        points = history.reshape(-1, history.shape[2])
        labels = draw_labels(self.modes.log_parts(points), rng)
        white, split = self._whiten(points, labels), _HELD_OUT * history.shape[1]
        judges = rng.permutation(split)[:2048]

        def score(parameters: jax.Array) -> float:
            return in_blocks(partial(_gain, self.packing, parameters, self.masks), white[judges], labels[judges])[
                0
            ].mean()

        state = self.parameters, _start_adam(self.parameters)
        best, best_score = self.parameters, score(self.parameters)
        for rate in _LEARNING_RATE * (1 + np.cos(np.pi * np.arange(epochs) / epochs)) / 2:
            rows = rng.integers(split, len(points), (_STEPS_AN_EPOCH, _BATCH))
            state = _train(self.packing, state, self.masks, white[rows], labels[rows], rate)
            if (new_score := score(state[0])) > best_score:
                best, best_score = state[0], new_score
        return replace(self, parameters=best)

    @cached_property
    def _inverse_roots(self) -> np.ndarray:
        return np.linalg.inv(self.modes.roots)

    def _whiten(self, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        white = np.empty_like(points)
        for label in np.unique(labels):
            rows = labels == label
            white[rows] = (points[rows] - self.modes.means[label]) @ self._inverse_roots[label].T
        return pad_coordinates(white)


def draw_labels(log_parts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mode for each point, drawn by `rng` from r(k|x), given the mixture's `log_parts` (component, point)."""
    return np.argmax(log_parts + rng.gumbel(size=log_parts.shape), axis=0)


def _log_gain(masks: jax.Array, noise: jax.Array, white: jax.Array, log_det: jax.Array) -> jax.Array:
    """The flow's log density over that of its Student-t base, at the whitened points."""
    dimension = masks[:2].sum()
    ratio = (DEGREES + jnp.sum(white**2, axis=1)) / (DEGREES + jnp.sum(noise**2, axis=1))
    return (DEGREES + dimension) / 2 * jnp.log(ratio) - log_det


_start_adam = jax.jit(_ADAM.init)


@partial(jax.jit, static_argnums=0)
def _forward(
    packing: Packing, parameters: jax.Array, masks: jax.Array, noise: jax.Array, labels: jax.Array
) -> tuple[jax.Array, jax.Array]:
    white, log_det = packing.unpack(parameters).forward(noise, labels, masks)
    return white, _log_gain(masks, noise, white, log_det)


@partial(jax.jit, static_argnums=0)
def _gain(
    packing: Packing, parameters: jax.Array, masks: jax.Array, white: jax.Array, labels: jax.Array
) -> tuple[jax.Array]:
    noise, log_det = packing.unpack(parameters).inverse(white, labels, masks)
    return (_log_gain(masks, noise, white, log_det),)


@partial(jax.jit, static_argnums=0)
def _train(
    packing: Packing, state: _Training, masks: jax.Array, white: jax.Array, labels: jax.Array, rate: jax.Array
) -> _Training:
    def loss(parameters: jax.Array, white: jax.Array, labels: jax.Array) -> jax.Array:
        # Single precision is enough to train; the Metropolis–Hastings ratio is always in double.
        single = (values.astype(jnp.float32) for values in (parameters, masks, white))
        return -_gain(packing, *single, labels)[0].mean()

    def step(state: _Training, batch: tuple[jax.Array, jax.Array]) -> tuple[_Training, None]:
        direction, moments = _ADAM.update(jax.grad(loss)(state[0], *batch), state[1])
        return (state[0] - rate * direction, moments), None

    return jax.lax.scan(step, state, (white, labels))[0]
