"""SOAP (Vyas et al. 2024): Adam in the eigenbasis of each layer's gradient covariances."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

_MOMENTUM, _MEMORY = 0.95, 0.99


class _State(NamedTuple):
    """Of one matrix of weights. Pairs are for its rows and its columns."""

    mean: Array
    square: Array  # in the eigenbasis
    covariances: tuple[Array, Array]
    bases: tuple[Array, Array]


def soap(refresh: int) -> optax.GradientTransformation:
    """Steps of about unit size, to be scaled by a learning rate. The bases are found anew every `refresh` steps."""

    def start(weights: Array) -> _State:
        zeros = jnp.zeros_like(jnp.atleast_2d(weights))
        rows, columns = (jnp.eye(size, dtype=zeros.dtype) for size in zeros.shape)
        return _State(zeros, zeros, (0 * rows, 0 * columns), (rows, columns))

    def init(weights: Any) -> tuple[Array, list[_State]]:
        return jnp.zeros((), jnp.int32), [start(leaf) for leaf in jax.tree.leaves(weights)]

    def update(updates: Any, state: Any, params: Any = None) -> tuple[Any, tuple[Array, list[_State]]]:
        (gradients, tree), (count, states) = jax.tree.flatten(updates), state
        count += 1
        unbias = (jnp.sqrt(1 - _MEMORY**count) / (1 - _MOMENTUM**count)).astype(jnp.float32)
        moved = [_step(jnp.atleast_2d(gradient), each) for gradient, each in zip(gradients, states, strict=True)]
        steps = [unbias * step.reshape(leaf.shape) for (step, _), leaf in zip(moved, gradients, strict=True)]
        states = [each for _, each in moved]
        bases = jax.lax.cond(
            count % refresh == 2,
            lambda: [tuple(jnp.linalg.eigh(matrix)[1] for matrix in each.covariances) for each in states],
            lambda: [each.bases for each in states],
        )
        return jax.tree.unflatten(tree, steps), (
            count,
            [s._replace(bases=b) for s, b in zip(states, bases, strict=True)],
        )

    return optax.GradientTransformation(init, update)


def _step(gradient: Array, state: _State) -> tuple[Array, _State]:
    left, right = state.bases
    mean = _MOMENTUM * state.mean + (1 - _MOMENTUM) * gradient
    square = _MEMORY * state.square + (1 - _MEMORY) * (left.T @ gradient @ right) ** 2
    # Just after the bases change, a direction's past may say too little of its present.
    step = left @ jnp.clip(left.T @ mean @ right / (jnp.sqrt(square) + 1e-12), -1, 1) @ right.T
    products = gradient @ gradient.T, gradient.T @ gradient
    rows, columns = (_MEMORY * old + (1 - _MEMORY) * new for old, new in zip(state.covariances, products, strict=True))
    return step, _State(mean, square, (rows, columns), state.bases)
