"""One model of one star on the unit cube, where the reference density is uniform.

The rows are the layout's variables: those on which the priors are stated.
"""

import itertools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from fit.model.layout import Layout, Transforms
from fit.model.likelihood import Likelihood
from fit.model.parameters import Parameters
from fit.model.part import Part
from fit.model.planets import Planets
from fit.runtime.arrays import Array, namespace
from fit.sample.nested.engine import Integrand
from fit.sample.nested.reference import CELLS, SPIKE_WIDTH
from fit.spec.priors import Terms


class Cube(Part):
    edges: Array  # (row, CELLS + 1)
    terms: Terms  # each (row, 1), as are the next three
    spike: Array
    free: Array
    group: Array  # rows of one group are worth moving together
    transforms: Transforms
    alike: Array  # (planet, planet): whether the two are interchangeable

    @classmethod
    def of(cls, layout: Layout, edges: Sequence[np.ndarray]) -> "Cube":
        """For the variables of `layout`, each with the `edges` of its reference density's cells."""
        variables, orbits = layout.variables(), layout["orbits"]
        assert isinstance(orbits, Planets)
        planets, terms = orbits.planets, [Terms() if row.guide_only else row.prior.terms() for row in variables]
        return cls(
            np.array(edges),
            Terms(*np.array(terms, dtype=float).T[:, :, None]),
            np.array([[row.spike] for row in variables]),
            np.array([[not row.prior.fixed] for row in variables]),
            np.array([[len(planets) if row.group is None else row.group] for row in variables]),
            layout.cube_transforms(),
            np.array([a == b for a in planets for b in planets], dtype=bool).reshape(len(planets), len(planets)),
        )

    def integrand(self, likelihood: Likelihood) -> Integrand:
        """`likelihood` times the prior, over the reference density."""
        groups = np.asarray(self.group)[:, 0] == np.arange(len(self.alike) + 1)[:, None]
        return Integrand(_log_integrand, (likelihood, self), np.asarray(self.free)[:, 0], groups)

    def decode(self, cube: Array) -> tuple[Parameters, Array]:
        """The parameters and ln (prior / reference) of the points `cube` (row, lane)."""
        xp = namespace(cube)
        cell = xp.minimum((cube * CELLS).astype(int), CELLS - 1)
        left, right = (xp.take_along_axis(self.edges, index, axis=1) for index in (cell, cell + 1))
        value = left + (cube * CELLS - cell) * (right - left)
        on_spike = (self.spike > 0) & (value <= 0)
        log_prior = xp.where(on_spike, 0.0, self.terms.log_density(xp.where(on_spike, 1.0, value)))
        share = xp.where(on_spike, self.spike / SPIKE_WIDTH, 1 - self.spike)
        log_ratio = xp.ones(len(cube)) @ (log_prior + xp.log(xp.where(self.free, share * CELLS * (right - left), 1.0)))
        parameters, rest = self.transforms.decode(xp.where(on_spike, 0.0, value))
        return parameters, log_ratio + rest

    def log_orderings(self, period: Array) -> jax.Array:
        """ln (n! × the share of the labelling `period`), which lets one labelling of n like planets stand for all.

        A labelling's share follows the reference density of its periods. The shares of all n! sum to one,
        so the weight averages to one over them and the evidence is unchanged.
        """
        edges = self.edges[: len(period)]  # periods are a layout's first rows
        cell = jnp.clip(jax.vmap(jnp.searchsorted, (0, None))(edges, period) - 1, 0, CELLS - 1)
        width = jax.vmap(lambda row, index: row[index + 1] - row[index])(edges, cell)
        density = jnp.where(self.alike[:, :, None], 1 / jnp.where(width > 0, width, 1.0), 0.0)  # (slot, planet, lane)
        own = jnp.diagonal(density).T[:, None]
        return jnp.log(permanent(1.0 * self.alike[:, :, None]) / permanent(density / own))


def permanent(matrix: Array) -> Array:
    """Of `matrix` (n, n, lane): the sum over all pairings of rows with columns, built up over subsets of columns."""
    size = len(matrix)
    sums = namespace(matrix).ones((1, matrix.shape[2]))
    position: dict[tuple[int, ...], int] = {(): 0}
    for row in range(size):
        subsets = list(itertools.combinations(range(size), row + 1))
        without = np.array([[position[subset[:n] + subset[n + 1 :]] for n in range(row + 1)] for subset in subsets])
        sums = (sums[without] * matrix[row][np.array(subsets)]).sum(axis=1)
        position = {subset: n for n, subset in enumerate(subsets)}
    return sums[0]


def _log_integrand(arguments: tuple[Likelihood, Cube], points: jax.Array) -> jax.Array:
    likelihood, cube = arguments
    parameters, log_ratio = cube.decode(points)

    def weighted_likelihood() -> Array:
        orderings = cube.log_orderings(1 / parameters.orbits.frequency) if len(cube.alike) > 1 else 0.0
        return log_ratio + orderings + likelihood.log_density(parameters)

    # A branch makes XLA store the parameters, which it would otherwise decode afresh for each epoch.
    return jax.lax.cond(jnp.isfinite(log_ratio).any(), weighted_likelihood, lambda: log_ratio)
