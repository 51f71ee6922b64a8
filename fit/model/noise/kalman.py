"""A Kalman filter for noise that is a sum of fading states, in time proportional to the epochs.

Each state keeps a share `decay` of its value from one epoch to the next, and adds to a velocity through its `loading`.
Arrays are (epoch, state, lane). In the kernels, S is the covariance that past epochs have explained, m the states'
mean, g their covariance with the new velocity, z the innovation and D its variance.

This is the recursion of celerite (Foreman-Mackey et al. 2017), whose solvers have no place for outliers.
Autodiff takes two to four times as long as the reverse pass written out here.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from emulate.compiling import stored
from fit import native
from fit.model.noise.base import WhiteNoise
from fit.model.noise.whitening import Whitener
from fit.runtime.arrays import Array, namespace


class States(NamedTuple):
    decay: Array
    loading: Array
    covariance: Array  # of each state with the velocity: its loading, negated if the state takes variance away
    variance: Array  # (epoch, lane): of the white noise beside them


def innovations(states: States, residual: Array, white: WhiteNoise) -> tuple[Array, Array]:
    """What each `residual` (epoch, lane) adds to the prediction from those before it, and that prediction's variance.

    A point moves the `states` only as far as `white` believes that it is no outlier. JAX works in the precision of
    their variance.
    """
    rows = jax.tree.map(lambda values: namespace(values).broadcast_to(values, (len(residual), 1)), white)
    if namespace(residual, *states) is not np:
        given = jax.tree.map(lambda values: values.astype(states.variance.dtype), (states, residual, rows))
        return jax.tree.map(lambda values: values.astype(float), _innovations(*given))
    leaves, structure = jax.tree.flatten(rows)
    explained, mean = _at_rest(states.loading)
    z, variance = np.empty((2, *residual.shape))
    for n, (decay, loading, covariance, own) in enumerate(zip(*states, strict=True)):
        mean *= decay
        g, variance[n] = _predict(explained, decay, loading, covariance, own)
        z[n] = residual[n] - np.einsum("jl,jl->l", loading, mean)
        gain = g * _weight(jax.tree.unflatten(structure, (leaf[n] for leaf in leaves)), z[n], variance[n])
        explained += gain * g[:, None]
        mean += gain * z[n]
    return z, variance


class FilterWhitener(Whitener):
    decay: Array
    loading: Array
    gain: Array  # how far an innovation moves each state

    @classmethod
    def of(cls, states: States) -> Self:
        """For these `states`, with every point believed."""
        explained, gain, variance = _at_rest(states.loading)[0], np.empty(states.loading.shape), []
        for n, (decay, loading, covariance, own) in enumerate(zip(*states, strict=True)):
            g, predicted = _predict(explained, decay, loading, covariance, own)
            gain[n] = g / predicted
            explained += gain[n] * g[:, None]
            variance.append(predicted)
        return cls(np.array(variance) ** -0.5, states.decay, states.loading, gain)

    def each_lane(self, columns: np.ndarray) -> np.ndarray:
        _, states, lanes = self.gain.shape
        if lanes == 1 and (library := native.library()):
            return library.whiten(jax.tree.leaves(self), columns)[:, :, None]
        mean, z = np.zeros((states, columns.shape[1], lanes)), np.empty((*columns.shape, lanes))
        for n, (decay, loading, gain) in enumerate(zip(self.decay, self.loading, self.gain, strict=True)):
            mean *= decay[:, None]
            np.subtract(columns[n, :, None], np.einsum("jl,jcl->cl", loading, mean), out=z[n])
            mean += gain[:, None] * z[n]
        return z * np.asarray(self.scale)[:, None]

    def transposed(self, columns: np.ndarray) -> np.ndarray:
        if library := native.library():
            return library.whiten_transposed(jax.tree.leaves(self), columns)
        result, later = columns * np.asarray(self.scale), np.zeros((self.gain.shape[1], columns.shape[1]))
        for n in reversed(range(len(result))):
            result[n] += self.gain[n, :, 0] @ later
            later = self.decay[n] * (later - self.loading[n] * result[n])
        return result

    def products(self, first: jax.Array, second: jax.Array) -> list[jax.Array]:
        def step(mean: jax.Array, epoch: tuple) -> tuple[jax.Array, jax.Array]:
            curves, decay, loading, gain = epoch
            z = stored(curves - _dot(loading * decay, mean))
            return decay * mean + gain * z, z

        curves = stored(jnp.concatenate([first, second]).T)
        start = jnp.zeros((self.gain.shape[1], curves.shape[1]), curves.dtype)
        z = jax.lax.scan(step, start, (curves, self.decay, self.loading, self.gain))[1]
        return super().products(*jnp.split(stored(z.T), 2))


def _at_rest(loading: Array) -> tuple[Array, Array]:
    xp, (_, states, lanes) = namespace(loading), loading.shape
    return xp.zeros((states, states, lanes), loading.dtype), xp.zeros((states, lanes), loading.dtype)


def _predict(
    explained: Array, decay: Array, loading: Array, covariance: Array, own: Array
) -> tuple[np.ndarray, np.ndarray]:
    """g and D on the host, where `explained` fades in place."""
    explained *= decay
    explained *= decay[:, None]
    g = covariance - np.einsum("ijl,jl->il", explained, loading)
    return g, own + np.einsum("jl,jl->l", loading, g)


def _weight(white: WhiteNoise, z: Array, variance: Array) -> Array:
    return white.inlier(z, variance) / variance


def _dot(first: Array, second: Array) -> jax.Array:
    """Over the first axis, written out so that the one loop is over lanes."""
    head, *rest = (a * b for a, b in zip(first, second, strict=True))
    return jnp.asarray(sum(rest, head))


@jax.custom_vjp
def _innovations(states: States, residual: Array, white: WhiteNoise) -> tuple[jax.Array, jax.Array]:
    return _forward(states, residual, white)[0]


def _forward(states: States, residual: Array, white: WhiteNoise) -> tuple[tuple[jax.Array, jax.Array], tuple]:
    def step(before: tuple, epoch: tuple) -> tuple[tuple, tuple]:
        (p, h, v, own), y, row = epoch
        S, m = stored(p * p[:, None] * before[0]), p * before[1]
        g = stored(v - _dot(S, h))
        D, z = stored((own + _dot(h, g), y - _dot(h, m)))
        k = stored(_weight(row, z, D))
        return (S + k * g * g[:, None], m + k * z * g), (S, m, g, z, D)

    S, m, g, z, D = _sweep(step, _at_rest(jnp.asarray(states.loading)), (states, residual, white), white, False)
    D = jnp.where(white.present > 0, D, 1)
    return (z, D), (states, white, S, m, g, z, D)


def _backward(saved: tuple, slopes: tuple[jax.Array, jax.Array]) -> tuple[States, jax.Array, None]:
    states, white, S, m, g, z, D = saved
    k, pull_back = jax.vjp(lambda z, D: _weight(white, z, D), z, D)

    def step(after: tuple, epoch: tuple) -> tuple[tuple, tuple]:
        (by_S, by_m), (p, h, S, m, g, z, k, k_by_z, k_by_D, by_z, by_D) = after, epoch
        along, pulled = stored(_dot(by_S, g)), stored(_dot(by_m, g))
        by_k = stored(z * pulled + _dot(g, along))
        by_z, by_D = by_z + k * pulled + by_k * k_by_z, by_D + by_k * k_by_D
        by_g = stored(k * (z * by_m + 2 * along) + by_D * h)
        by_S, by_m = stored(by_S - 0.5 * (by_g * h[:, None] + h * by_g[:, None])), stored(by_m - by_z * h)
        by_log_p, by_h = 2 * _dot(by_S, S) + by_m * m, by_D * g - by_z * m - _dot(S, by_g)
        return (p * p[:, None] * by_S, p * by_m), (by_log_p, by_h, by_g, by_z, by_D)

    epochs = states.decay, states.loading, S, m, g, z, k, *pull_back(jnp.ones_like(k)), *slopes
    by_log_p, by_h, by_v, by_z, by_D = _sweep(step, _at_rest(g), epochs, white, True)
    return States(by_log_p / (states.decay + 1e-30), by_h, by_v, by_D), by_z, None


def _sweep(step: Callable, start: tuple, epochs: tuple, white: WhiteNoise, reverse: bool) -> tuple:
    """`jax.lax.scan`'s outputs, with zeros in place of the work on padding."""
    count = jnp.sum(white.present > 0)

    def at(n: jax.Array | int) -> tuple:
        return jax.tree.map(lambda values: jax.lax.dynamic_index_in_dim(values, n, keepdims=False), epochs)

    def advance(done: jax.Array, both: tuple) -> tuple:
        n = (count - 1 - done if reverse else done).astype(jnp.uint32)
        carry, new = step(both[0], at(n))
        return carry, tuple(jax.lax.dynamic_update_index_in_dim(*each, n, 0) for each in zip(both[1], new, strict=True))

    shapes = jax.eval_shape(step, start, at(0))[1]
    outputs = tuple(jnp.zeros((len(white.present), *each.shape), each.dtype) for each in shapes)
    return jax.lax.fori_loop(0, count, advance, (start, outputs))[1]


_innovations.defvjp(_forward, _backward)
