"""celerite2's ln L and its gradient, for the covariance of `fit.model.noise.correlated` as a sum of exponentials."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from benchmarks.peers.jax_tuning import compiled, use_precision
from benchmarks.worker import DOUBLE, Call, fastest, serve, short_turns
from celerite2 import backprop

STEADY, STEP = 0.45, 1e-5
REAL = 3  # the terms that come before any harmonics


def coefficients(x: Any) -> tuple[list, list, Any]:
    """Each term's variance and rate of decay, and the first harmonic's angular frequency."""
    _, short, timescale, *rotation = x
    variances, rates = [2 * short**2, -(short**2)], [1 / timescale, 2 / timescale]
    if not rotation:
        return variances, rates, 0 * short
    amplitude, period, life, h = rotation
    shares = STEADY, *((1 - STEADY) * share for share in ((1 - h) ** 2, 2 * h * (1 - h), h**2))
    variances += [share * amplitude**2 for share in shares]
    return variances, rates + [n / (life * period) for n in (2, 1, 1, 1)], 2 * np.pi / period


def through_jax(time: np.ndarray, rv: np.ndarray, error: np.ndarray, x: np.ndarray) -> Call:
    """Its operations have no rule for `vmap`, so the lanes follow each other in one compiled loop."""
    from celerite2.jax import GaussianProcess, terms  # it wants double precision set first

    class Sum(terms.Term):
        def __init__(self, lane: jax.Array) -> None:
            self.lane = lane

        def get_coefficients(self) -> tuple[jax.Array, ...]:
            a, c, frequency = map(jnp.array, coefficients(self.lane))
            return a[:REAL], c[:REAL], a[REAL:], 0 * a[REAL:], c[REAL:], frequency * (1 + np.arange(len(a[REAL:])))

    @jax.value_and_grad
    def evaluate(lane: jax.Array) -> jax.Array:
        return GaussianProcess(Sum(lane), t=time, diag=error**2 + lane[0] ** 2).log_likelihood(rv)

    return partial(compiled(lambda lanes: jnp.column_stack(jax.lax.map(evaluate, lanes))), jnp.asarray(x.T))


class Backprop:
    """Its C++ recursions, with buffers made once, and all around them in NumPy for a `block` of lanes at a time."""

    def __init__(self, time: np.ndarray, rv: np.ndarray, error: np.ndarray, x: np.ndarray, block: int) -> None:
        self.time, self.rv, self.variance, self.x, self.block = time, rv[:, None].copy(), error**2, x, block
        count, epochs = len(coefficients(x)[0]), len(time)
        self.columns = np.repeat(np.eye(count), np.where(np.arange(count) < REAL, 1, 2), axis=1)  # (term, column)
        self.harmonics, rank = np.arange(1, count - REAL + 1), self.columns.shape[1]
        self.basis, self.u, self.bu, self.bv = np.ones((4, block, epochs, rank))
        (self.diagonal, self.d, self.ba), self.z = np.empty((3, block, epochs)), np.empty((block, epochs, 1))
        self.c, self.bc, self.bc_solve = np.empty((3, block, rank))
        self.bu_solve = np.empty_like(self.u)
        shapes = (epochs, rank), (epochs, rank), (epochs, rank, rank), (epochs, rank, 1), (epochs, 1), (epochs,)
        self.scratch = [np.empty(shape) for shape in shapes]

    def __call__(self) -> np.ndarray:
        x, tiny = self.x, 1e-30  # a complex step gives the coefficients' own slopes
        a, c, frequency = coefficients(x[:, None] + 1j * tiny * np.eye(len(x))[..., None])
        stepped = np.array([*a, *c, frequency])  # (coefficient, parameter, lane)
        values = np.vstack([stepped[:, 0].real, x[0] ** 2]).T
        result = np.vstack([self._evaluate(part) for part in np.split(values, len(values) // self.block)])
        slopes = np.einsum("lc,cpl->lp", result[:, 1:-1], stepped.imag / tiny)
        slopes[:, 0] += 2 * x[0] * result[:, -1]
        return np.column_stack([result[:, 0], slopes])

    def _evaluate(self, values: np.ndarray) -> np.ndarray:
        """ln L, then its slopes in the `values`: the variances, rates, frequency and squared jitter."""
        (a, c), (frequency, white) = np.hsplit(values[:, :-2], 2), values[:, -2:].T
        weights, waves = (a @ self.columns)[:, None], self.basis[..., REAL:].view(complex)
        if self.harmonics.size:
            waves[..., 0] = np.exp(1j * frequency[:, None] * self.time)
            for n in self.harmonics[:-1]:
                np.multiply(waves[..., n - 1], waves[..., 0], out=waves[..., n])
        np.multiply(weights, self.basis, out=self.u)
        np.add(self.variance, (white + a.sum(axis=1))[:, None], out=self.diagonal)
        np.matmul(c, self.columns, out=self.c)
        self.recursions()
        value = -0.5 * (self.z[..., 0] ** 2 / self.d + np.log(2 * np.pi * self.d)).sum(axis=1)
        self.bu += self.bu_solve
        by_white, by_frequency = self.ba.sum(axis=1), 0 * value
        by_a = np.einsum("lej,lej->lj", self.bu, self.basis) @ self.columns.T + by_white[:, None]
        if self.harmonics.size:
            by_waves = (self.bu * weights + self.bv)[..., REAL:].view(complex)
            by_frequency = (self.time @ (by_waves * waves.conj())).imag @ self.harmonics
        return np.column_stack([value, by_a, (self.bc + self.bc_solve) @ self.columns.T, by_frequency, by_white])

    def recursions(self) -> None:
        t, y, (w, bw, s, f, by, bt) = self.time, self.rv, self.scratch
        inputs, outputs = (self.c, self.diagonal, self.u, self.basis), (self.d, self.z)
        slopes = self.bc, self.ba, self.bu, self.bv, self.bc_solve, self.bu_solve
        for c, a, u, v, d, z, bc, ba, bu, bv, bc_solve, bu_solve in zip(*inputs, *outputs, *slopes, strict=True):
            backprop.factor_fwd(t, c, a, u, v, d, w, s)
            backprop.solve_lower_fwd(t, c, u, w, y, z, f)
            bz = -z[:, 0] / d
            backprop.solve_lower_rev(t, c, u, w, y, z, f, bz[:, None], bt, bc_solve, bu_solve, bw, by)
            backprop.factor_rev(t, c, a, u, v, d, w, s, 0.5 * (bz * bz - 1 / d), bw, bt, bc, ba, bu, bv)


def by_differences(star: tuple[np.ndarray, ...], x: np.ndarray) -> np.ndarray:
    """ln L and its slopes, from its values alone."""
    value = [
        Backprop(*star, x + step[:, None], 16)()[:, 0] for step in STEP * np.vstack([np.eye(len(x)), -np.eye(len(x))])
    ]
    above, below = np.split(np.array(value), 2)
    return np.column_stack([Backprop(*star, x, 16)()[:, 0], *((above - below) / (2 * STEP))])


def turns(time: np.ndarray, rv: np.ndarray, error: np.ndarray, x: np.ndarray) -> Iterator[dict[str, Any]]:
    use_precision(DOUBLE)
    by_hand = fastest([Backprop(time, rv, error, x, block) for block in (4, 16, 64)])
    calls = {
        "celerite2, JAX": through_jax(time, rv, error, x),
        "celerite2, backprop": by_hand,
        "celerite2, recursions alone": lambda: [by_hand.recursions() for _ in range(x.shape[1] // by_hand.block)],
    }
    reference = {"reference": by_differences((time, rv, error), x)}
    return (turn | reference for turn in short_turns({(code, DOUBLE): call for code, call in calls.items()}))


if __name__ == "__main__":
    serve(turns)
