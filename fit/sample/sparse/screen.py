"""A quick look at a million orbits from the prior, to find the few that deserve the real likelihood.

The score is Gaussian, with the linear terms marginalised. It only has to be near: the weights undo it.
Orbits come in families, which share all but frequency and phase, and so share the emulator's network too.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from emulate.compiling import stored
from fit.model.velocities import Velocities
from fit.runtime.arrays import Array
from fit.sample.sparse.normal_equations import dot
from fit.sample.sparse.rows import Sizes, unstack

FAMILY = 32
LANES, TILES = 64, 32  # of families, in one call


class Frequencies(NamedTuple):
    """On an even grid of the unit interval, ends included."""

    frequency: Array
    log_ratio: Array  # of the prior to the density of the draws


def members(index: Array, start: Array, anomaly: Array, advance: Array) -> tuple[Array, Array]:
    """The unit coordinates of frequency and phase of the member `index`.

    Each is uniform if the family's three numbers are: `start`, `anomaly` and `advance`.
    """
    return (index + start) / FAMILY, anomaly + index * advance


class Series(NamedTuple):
    """What an orbit is fitted to, under each lane's noise."""

    weights: Array  # (epoch, lane)
    velocity: Array  # (epoch, lane), less the free means
    averaging: Array  # (mean, epoch), with or without an axis of lanes
    centring: Array  # (mean, lane): the weight that each free mean takes away
    log_base: Array  # (lane,): the score of no orbit


Reduction = Callable[[Velocities, Sizes, jax.Array], Series]


def single_lined(term: Velocities, sizes: Sizes, rows: jax.Array) -> Series:
    """The velocities of `term`, given `rows` of blocks of these `sizes`."""
    data, errors, others = term.data, term.data.mean_errors, unstack(rows, sizes)
    free, counts = data.offset_priors.free, data.member.sum(axis=0)[:, None]
    precision = 1 / (errors.stated + errors.share * others["jitter"] ** 2 + (counts == 0))
    weights = data.averaging.T @ precision
    y = data.velocity - term.background(others, data) - data.member @ ((1 - free) * data.offset_priors.mean)
    y -= data.member @ (free * (data.averaging @ y))
    base = 0.5 * (((counts - free) * jnp.log(precision)).sum(axis=0) - (weights * y * y).sum(axis=0))
    return Series(weights, y, data.averaging, free * precision, base)


def score(
    reduce: Reduction, dtype: str, sizes: Sizes, constants: tuple[Velocities, Frequencies], families: jax.Array
) -> jax.Array:
    """(tile, member, lane), in the precision `dtype`, for `families` (tile, row, lane) under the `constants`.

    The rows are the three numbers for `members`, then e, the scale of K's Gaussian prior, and what `reduce` takes with
    blocks of these `sizes`.
    """
    term, table = constants

    def tile(rows: jax.Array) -> jax.Array:
        scale, series = rows[4], reduce(term, sizes, rows[5:])
        unit, anomaly = members(jnp.arange(FAMILY)[:, None], *rows[:3])
        position = unit * (len(table.frequency) - 1)
        cell = jnp.minimum(position.astype(int), len(table.frequency) - 2)
        low, high = table.frequency[cell], table.frequency[cell + 1]
        frequency, anomaly = stored((low + (position - cell) * (high - low), anomaly))

        weights, base = series.weights, series.log_base - 2 * jnp.log(scale)
        ridge = scale**-2 + 1e-6 * weights.sum(axis=0)
        parts = (
            weights,
            weights * series.velocity,
            series.centring,
            series.averaging,
            ridge,
            base,
            table.log_ratio[cell],
        )
        weights, pulls, centring, averaging, ridge, base, log_ratio = stored([x.astype(dtype) for x in parts])

        phase = term.epochs.time[:, :, None] * frequency + anomaly
        cosines, sines = term.keplerians.basis(jnp.asarray(phase), rows[3][None], dtype)
        # Sums over so few epochs are written out, which leaves one loop over the lanes.
        c, s = list(cosines), list(stored(sines))
        means = [(dot(row, c), dot(row, s)) for row in averaging]

        def product(first: int, second: int) -> Array:
            whole = dot(weights, [a * b for a, b in zip((c, s)[first], (c, s)[second], strict=True)])
            return whole - dot(centring, [mean[first] * mean[second] for mean in means])

        cc, cs, ss = product(0, 0) + ridge, product(0, 1), product(1, 1) + ridge
        by_c, by_s = dot(pulls, c), dot(pulls, s)
        determinant = cc * ss - cs * cs
        explained = (ss * by_c * by_c - 2 * cs * by_c * by_s + cc * by_s * by_s) / determinant
        total = base + log_ratio + 0.5 * (explained - jnp.log(determinant))
        return jnp.where(jnp.isfinite(total), total, -1e30)

    return jax.lax.map(tile, families)


def as_given(term: Velocities, sizes: Sizes, rows: jax.Array) -> Series:
    """`rows` are velocities with no offset and then their weights. Nothing else of `term` or `sizes` matters."""
    velocity, weights = jnp.split(rows, 2)
    return Series(weights, velocity, weights[None][:0], weights[:0], -0.5 * (weights * velocity**2).sum(axis=0))
