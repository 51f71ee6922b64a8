"""A quick look at a million orbits from the prior, to find the few that deserve the real likelihood.

The score is Gaussian, with the linear terms marginalised. It only has to be near: the weights undo it.
Orbits come in families, which share all but frequency and phase, and so share the emulator's network too.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from emulate import ForwardModel
from emulate.compiling import stored
from fit.likelihood import Data

FAMILY = 32
LANES, TILES = 64, 32  # of families, in one call


class Frequencies(NamedTuple):
    """On an even grid of the unit interval, ends included."""

    frequency: Any
    log_ratio: Any  # of the prior to the density of the draws


def members(index: Any, start: Any, anomaly: Any, advance: Any) -> tuple[Any, Any]:
    """The unit coordinates of frequency and phase. Each is uniform if the family's three numbers are."""
    return (index + start) / FAMILY, anomaly + index * advance


def score(dtype: str, constants: tuple[ForwardModel, Data, Frequencies], families: jax.Array) -> jax.Array:
    """(tile, member, lane), for `families` (tile, row, lane).

    The rows are the three numbers for `members`, then e, the scale of K's Gaussian prior, the trend and the jitters.
    """
    model, data, table = constants
    free, counts = data.offsets.free, data.member.sum(axis=0)[:, None]

    def tile(rows: jax.Array) -> jax.Array:
        e, scale, trend, jitter = *rows[3:6], rows[6:]
        unit, anomaly = members(jnp.arange(FAMILY)[:, None], *rows[:3])
        position = unit * (len(table.frequency) - 1)
        cell = jnp.minimum(position.astype(int), len(table.frequency) - 2)
        low, high = table.frequency[cell], table.frequency[cell + 1]
        frequency, anomaly = stored((low + (position - cell) * (high - low), anomaly))

        precision = 1 / (data.scatter.stated + data.scatter.share * jitter**2 + (counts == 0))
        weights = data.averaging.T @ precision
        y = data.velocity - data.regressors * trend - data.member @ ((1 - free) * data.offsets.mean)
        y -= data.member @ (free * (data.averaging @ y))
        base = (counts - free) * jnp.log(precision)
        base = 0.5 * (base.sum(axis=0) - (weights * y * y).sum(axis=0)) - 2 * jnp.log(scale)
        ridge = scale**-2 + 1e-6 * weights.sum(axis=0)
        parts = e, weights, weights * y, free * precision, data.averaging, ridge, base, table.log_ratio[cell]
        e, weights, pulls, centring, averaging, ridge, base, log_ratio = stored([x.astype(dtype) for x in parts])

        phase = data.time[:, :, None] * frequency + anomaly
        cos_f, sin_f = model.shape_for_reuse(phase, model.prepare(rows[3][None]), dtype)
        # Sums over so few epochs are written out, which leaves one loop over the lanes.
        c, s = [row + e for row in cos_f], list(stored(sin_f))
        means = [(_dot(row, c), _dot(row, s)) for row in averaging]

        def product(first: int, second: int) -> jax.Array:
            whole = _dot(weights, [a * b for a, b in zip((c, s)[first], (c, s)[second], strict=True)])
            return whole - _dot(centring, [mean[first] * mean[second] for mean in means])

        cc, cs, ss = product(0, 0) + ridge, product(0, 1), product(1, 1) + ridge
        by_c, by_s = _dot(pulls, c), _dot(pulls, s)
        determinant = cc * ss - cs * cs
        explained = (ss * by_c * by_c - 2 * cs * by_c * by_s + cc * by_s * by_s) / determinant
        total = base + log_ratio + 0.5 * (explained - jnp.log(determinant))
        return jnp.where(jnp.isfinite(total), total, -1e30)

    return jax.lax.map(tile, families)


def _dot(factors: Any, terms: list[jax.Array]) -> jax.Array:
    first, *rest = (factor * term for factor, term in zip(factors, terms, strict=True))
    return sum(rest, first)
