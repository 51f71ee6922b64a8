"""A Gaussian ln L on jaxoplanet's solver and its slopes by autodiff, in the fastest of several layouts."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from benchmarks.peers.jax_tuning import compiled, use_precision
from benchmarks.worker import DOUBLE, DTYPES, Call, fastest, serve, short_turns
from jaxoplanet.core import kepler


def autodiff(star: list[np.ndarray], x: np.ndarray, epoch_axis: int, width: int, dtype: type) -> Call:
    """A call that gives (lane, 7), for the columns of `x` in blocks of this `width`."""
    columns = star[0], *(column.astype(dtype) for column in star[1:])
    time, rv, error = (np.expand_dims(column, 1 - epoch_axis) for column in columns)

    def log_likelihood(block: jax.Array) -> jax.Array:
        rows = jnp.expand_dims(block, 1 + epoch_axis)
        phase, (e, k_cos, k_sin, jitter) = time * rows[0] + rows[1], rows[2:].astype(dtype)
        sin_f, cos_f = kepler(2 * jnp.pi * (phase - jnp.floor(phase)).astype(dtype), e)
        residual, variance = rv - k_cos * (cos_f + e) + k_sin * sin_f, error**2 + jitter**2
        return -0.5 * (residual**2 / variance + jnp.log(2 * jnp.pi * variance)).sum(axis=epoch_axis)

    def with_slopes(block: jax.Array) -> jax.Array:
        value, pullback = jax.vjp(log_likelihood, block)
        return jnp.vstack([value, *pullback(jnp.ones_like(value))]).T

    blocks = jnp.stack(np.split(x, x.shape[1] // width, axis=1))
    return partial(compiled(lambda blocks: jax.lax.map(with_slopes, blocks).reshape(x.shape[1], -1)), blocks)


def turns(time: np.ndarray, rv: np.ndarray, error: np.ndarray, x: np.ndarray) -> Iterator[dict[str, Any]]:
    use_precision(DOUBLE)  # for the phase
    layouts = [(epoch_axis, width) for epoch_axis in (0, 1) for width in (16, 64, x.shape[1])]
    return short_turns(
        {
            ("jaxoplanet", precision): fastest([autodiff([time, rv, error], x, *layout, dtype) for layout in layouts])
            for precision, dtype in DTYPES.items()
        }
    )


if __name__ == "__main__":
    serve(turns)
