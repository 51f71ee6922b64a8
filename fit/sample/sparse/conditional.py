"""The sparse route's kernel: given an orbit's shape, draw its linear terms from their Gaussian conditional."""

from functools import partial

import jax
import jax.numpy as jnp

from emulate import true_anomaly_slopes
from fit.model.velocities import Velocities
from fit.runtime.arrays import Array
from fit.sample.sparse.rows import Sizes, unstack


def complete(geometry: bool, sizes: Sizes, term: Velocities, packed: jax.Array) -> jax.Array:
    """`packed` (tile, row, lane) has frequency, anomaly, e, two deviates, a scale, and `term`'s blocks of `sizes`.

    The rows returned are K cos ω, K sin ω, and ln (2π × likelihood × their Gaussian prior of that scale × the
    Jacobian of the draw). With `geometry` there follow the slope (3) and Gauss–Newton curvature (9) of
    ln L in frequency, e and anomaly, with the linear terms free to follow.
    """
    return jax.lax.map(partial(_complete_tile, term, sizes, geometry), packed)


def _complete_tile(term: Velocities, sizes: Sizes, geometry: bool, rows: jax.Array) -> jax.Array:
    data, free, errors = term.data, term.data.offset_priors.free, term.data.mean_errors
    (frequency, anomaly, e, first, second, scale), others = rows[:6], unstack(rows[6:], sizes)
    precision = 1 / (errors.stated + errors.share * others["jitter"] ** 2 + 1e-300)

    def product(a: Array, b: Array) -> jax.Array:
        centred = data.averaging @ (a * b) - free * (data.averaging @ a) * (data.averaging @ b)
        return jnp.sum(centred * precision, axis=0)

    (c, s), background = term.keplerians.basis(data.time * frequency + anomaly, e), term.background(others, data)
    y = data.velocity - background - data.member @ ((1 - free) * data.offset_priors.mean)
    cc, cs, ss = product(c, c) + scale**-2, product(c, s), product(s, s) + scale**-2
    determinant = cc * ss - cs**2

    def solve(by_cos: jax.Array, by_sin: jax.Array) -> tuple[jax.Array, jax.Array]:
        return (ss * by_cos - cs * by_sin) / determinant, (cc * by_sin - cs * by_cos) / determinant

    best_cos, best_sin = solve(product(c, y), product(s, y))
    across = second * jnp.sqrt(cc / determinant)
    k_cos, k_sin = best_cos + first / jnp.sqrt(cc) - across * cs / cc, best_sin + across
    prior = -0.5 * ((k_cos**2 + k_sin**2) / scale**2 + jnp.log(determinant * scale**4))
    results = [k_cos, k_sin, term.evaluate(others, background + k_cos * c + k_sin * s).log_density + prior]
    if geometry:
        columns = shape_slopes(data.time, c, s, e, best_cos, best_sin)
        overlaps = [(product(column, c), product(column, s)) for column in columns]
        results += [product(column, y - best_cos * c - best_sin * s) for column in columns]
        for i in range(3):
            follow_cos, follow_sin = solve(*overlaps[i])
            for j in range(3):
                whole = product(columns[min(i, j)], columns[max(i, j)])
                results.append(whole - follow_cos * overlaps[j][0] - follow_sin * overlaps[j][1])
    return jnp.stack(results)


def shape_slopes(time: Array, c: Array, s: Array, e: Array, k_cos: Array, k_sin: Array) -> tuple[Array, Array, Array]:
    """Of the curve `k_cos`·`c` + `k_sin`·`s` at `time`, by frequency, `e` and anomaly."""
    cos_f, sin_f = c - e, -s
    by_anomaly, by_e = true_anomaly_slopes(cos_f, sin_f, e)
    along_f = -k_cos * sin_f - k_sin * cos_f
    along_anomaly = 2 * jnp.pi * along_f * by_anomaly
    return along_anomaly * time, along_f * by_e + k_cos, along_anomaly
