"""A log density on unbounded coordinates: all that a sampler knows of the problem.

Whatever runs on the host shares one compiled kernel for each shape of data. A sampler may compile another of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from emulate.compiling import stored, total
from fit.runtime.arrays import Array
from fit.runtime.kernels import Kernel

WIDTH = 16  # points evaluated in lockstep
LANES = 2 * WIDTH  # the most chains that `leapfrog` takes
_BLOCKS = 16  # of WIDTH points, in one call


@dataclass(frozen=True)
class Target:
    """`function(arguments, x)` maps JAX points (padded dimension, lanes) to normalised log densities (lanes,).

    `free` marks the coordinates that are real. The others only pad the kernel to a common shape and
    stay at zero. Outside this class, points are NumPy arrays (points, dimension).
    """

    function: Callable[[Any, jax.Array], Array]
    arguments: Any
    free: np.ndarray
    cost: float = 1.0  # of one point, relative to the cheapest targets; samplers budget their work by it
    plain: bool = False  # see `Kernel`
    native: Any = None  # the same density as a `Posterior` of `fit.native`, which then does all the work

    @cached_property
    def dimension(self) -> int:
        return int(self.free.sum())

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """(point,), at `points` (point, dimension). Under XLA it costs as much as `value_and_gradient`."""
        return self.native.log_density(points) if self.native else self.value_and_gradient(points)[0]

    def value_and_gradient(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At one or more `points` (point, dimension). Where either is not finite: −inf, and a zero gradient."""
        if self.native:
            return tuple(self.native.value_and_gradient(points))
        most, still = _BLOCKS * WIDTH, _no_motion(self.free.size)
        ends = np.concatenate([self._run(points[at : at + most], still, 0) for at in range(0, len(points), most)])
        value, gradient = ends[:, 0, -1], ends[:, 0, : self.dimension]
        sound = np.isfinite(value + gradient.sum(axis=1))
        return np.where(sound, value, -np.inf), np.where(sound[:, None], gradient, 0.0)

    def leapfrog(
        self, points: np.ndarray, momenta: np.ndarray, gradients: np.ndarray, strides: np.ndarray, steps: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Hamiltonian paths of up to LANES chains: their ends' points, momenta, gradients and log densities.

        Args:
            points: Where the paths start, (chain, dimension).
            momenta: (chain, dimension), in the whitened space, where they are standard normal.
            gradients: Of the log density at `points`, (chain, dimension).
            strides: (chain, dimension, dimension): each chain's step size times a square root of its inverse metric.
            steps: Their number, the same for every chain.
        """
        if self.native:
            return tuple(self.native.leapfrog(points, momenta, gradients, strides, steps))
        size, (count, used) = self.free.size, points.shape
        motion = np.zeros((LANES, size + 2, size))
        motion[:count, :used, :used], motion[:count, -2, :used], motion[:count, -1, :used] = strides, momenta, gradients
        ends = self._run(points, motion, steps)
        values = ends[:, 0, -1]
        return ends[:, 1, :used], ends[:, 2, :used], ends[:, 0, :used], np.where(np.isfinite(values), values, -np.inf)

    def kernel(self, body: Callable, constants: Any = ()) -> Kernel:
        """`body` compiled, for a sampler built on `leapfrog_path`, with a pytree of its own `constants`.

        It is called as `body(function, (target's constants, constants), ...)`.
        """
        order = np.argsort(~self.free, kind="stable")
        return Kernel(body, ((self.arguments, order, np.argsort(order)), constants), self.function, plain=self.plain)

    @cached_property
    def _kernel(self) -> Kernel:
        return self.kernel(_leapfrog)

    def _run(self, points: np.ndarray, motion: Array, steps: int) -> np.ndarray:
        count, used = points.shape
        starts = np.zeros((_BLOCKS * WIDTH + 1, self.free.size + 1))
        starts[:count, :used], starts[-1, :2] = points, (-(-count // WIDTH), steps)
        return self._kernel(starts, motion)[:count]


@cache
def _no_motion(size: int) -> jax.Array:
    return jax.device_put(np.zeros((LANES, size + 2, size)))


def leapfrog_path(
    function: Callable,
    constants: tuple,
    x: jax.Array,
    momentum: jax.Array,
    gradient: jax.Array,
    stride: jax.Array,
    steps: jax.Array,
) -> tuple[jax.Array, jax.Array, jax.Array, jax.Array]:
    """`Target.leapfrog` inside a kernel, on padded coordinates with the free ones first.

    Args:
        function: The target's log density, as `Target.kernel` hands it to its body.
        constants: The target's constants, likewise.
        x: Where the paths start, (chain, coordinate).
        momentum: Whitened, (chain, coordinate).
        gradient: Of the log density at `x`, (chain, coordinate).
        stride: (chain, coordinate, coordinate): each chain's step size times a root of its inverse metric.
        steps: Their number. With none, it only evaluates at `x`.
    """
    arguments, order, inverse_order = constants
    stride = stored(stride)
    transposed = stored(stride.swapaxes(1, 2))

    def times(matrices: jax.Array, vectors: jax.Array) -> jax.Array:
        return jax.lax.cond(steps > 0, lambda: total(matrices * vectors[:, None]), lambda: jnp.zeros_like(vectors))

    def step(_: jax.Array, carry: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        x, momentum, kick, _, _ = carry
        x = x + times(stride, momentum + kick)
        value, slopes = _value_and_slopes(function, arguments, stored(_rows(x.T, inverse_order)))
        gradient = _rows(slopes, order).T
        new_kick = 0.5 * times(transposed, gradient)
        return x, momentum + kick + new_kick, new_kick, gradient, value

    start = x, momentum, 0.5 * times(transposed, gradient), gradient, jnp.zeros(len(x))
    x, momentum, _, gradient, value = jax.lax.fori_loop(0, jnp.maximum(steps, 1), step, start)
    return x, momentum, gradient, value


@partial(jax.jit, static_argnums=0)  # so that it is traced once for all the kernels that use it
def _value_and_slopes(function: Callable, arguments: Any, x: jax.Array) -> tuple[jax.Array, jax.Array]:
    value, pull_back = jax.vjp(partial(function, arguments), x)
    return value, pull_back(jnp.ones_like(value))[0]


def _leapfrog(function: Callable, constants: tuple, starts: jax.Array, motion: jax.Array) -> jax.Array:
    """(point, 3, coordinate + 1): the gradient and value, the point, and the momentum, at the end of each path.

    The last row of `starts` holds the numbers of blocks and of steps, so that neither causes a compilation.
    `motion` (LANES, coordinate + 2, coordinate) holds each chain's stride, momentum and gradient.
    """
    blocks, steps = starts[-1, :2].astype(int)

    def path(block: jax.Array, ends: jax.Array) -> jax.Array:
        x, own = (jax.lax.dynamic_slice_in_dim(values, block * WIDTH, WIDTH) for values in (starts[:, :-1], motion))
        x, momentum, gradient, value = leapfrog_path(
            function, constants[0], x, own[:, -2], own[:, -1], own[:, :-2], steps
        )
        end = jnp.concatenate([jnp.stack([gradient, x, momentum], axis=1), jnp.tile(value[:, None, None], (3, 1))], 2)
        return jax.lax.dynamic_update_slice_in_dim(ends, end, block * WIDTH, 0)

    return jax.lax.fori_loop(0, blocks, path, jnp.zeros((len(starts) - 1, 3, starts.shape[1])))


def _rows(values: jax.Array, index: jax.Array) -> jax.Array:
    return values.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
