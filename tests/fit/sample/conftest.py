"""Targets with known answers. All are padded to one size and share one function, so they compile once."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import pytest
from jax.nn import logsumexp

from fit.runtime.target import Target
from fit.sample.base import Problem
from fit.stats.mixture import Mixture

SIZE = 8
LN_Z = -37.0


def _log_density(arguments, x):
    """A mixture of two Gaussians, each bent into a banana and cut by a wall in its own whitened coordinates."""
    log_scales, means, whitening, bend, wall = arguments
    z = whitening @ (x - means[:, :, None])
    z = z.at[:, 1].add(-bend * (z[:, 0] ** 2 - 1))
    value = logsumexp(log_scales[:, None] - jnp.sum(z**2, axis=1) / 2, axis=0)
    return jnp.where(z[0, 0] > wall, value, -jnp.inf)


@dataclass(frozen=True)
class Known:
    """`truth` gives the Gaussians. The density integrates to exp(ln_z) but for what the wall cuts off."""

    truth: Mixture
    bend: float = 0.0
    wall: float = -np.inf
    ln_z: float = LN_Z

    def target(self, cost=1.0):
        dimension = self.truth.means.shape[1]
        free = np.arange(SIZE) >= SIZE - dimension
        two = self.truth.take(np.array([0, -1]))
        means, whitening = np.zeros((2, SIZE)), np.zeros((2, SIZE, SIZE))
        means[:, free] = two.means
        whitening[:, :dimension, free] = np.linalg.inv(two.roots)
        log_scales = self.ln_z + np.log(two.weights) - np.linalg.slogdet(two.roots)[1]
        arguments = log_scales - dimension / 2 * np.log(2 * np.pi), means, whitening, self.bend, self.wall
        return Target(_log_density, tuple(map(jnp.asarray, map(np.float64, arguments))), free, cost)

    def problem(self, modes=None, cost=1.0, **options):
        return Problem(self.target(cost), self.rough_modes() if modes is None else modes, **options)

    def rough_modes(self):
        """Off centre, too narrow and evenly weighted."""
        count = len(self.truth)
        return Mixture(
            np.full(count, 1 / count), self.truth.means + 0.4 * self.truth.roots[:, :, -1], 0.7 * self.truth.roots
        )

    def whiten(self, points):
        """Each point's mode, and coordinates in which its mode is a standard normal."""
        points = points.reshape(-1, points.shape[-1])
        labels = self.truth.squared_distances(points).argmin(axis=0)
        z = np.linalg.solve(self.truth.roots[labels], (points - self.truth.means[labels])[:, :, None])[:, :, 0]
        if self.bend:
            z[:, 1] -= self.bend * (z[:, 0] ** 2 - 1)
        return labels, z


def _gaussians(dimension, weights):
    """Correlated, with scales from 1e-4 to 1e3. A second is half as wide and thousands of widths away."""
    rng = np.random.default_rng(0)
    root = np.geomspace(1e-4, 1e3, dimension)[:, None] * (
        np.eye(dimension) + np.tril(rng.normal(size=(dimension,) * 2), -1)
    )
    mean = rng.normal(size=dimension)
    count = len(weights)
    return Mixture(
        np.array(weights), np.array([mean, mean + 3000 * root[:, 0]])[:count], np.array([root, root / 2])[:count]
    )


@pytest.fixture(scope="session")
def known():
    return {
        "line": Known(_gaussians(1, [1.0])),
        "correlated": Known(_gaussians(7, [1.0])),
        "curved": Known(_gaussians(4, [1.0]), bend=0.4),
        "hairpin": Known(_gaussians(4, [1.0]), bend=30.0),
        "walled": Known(_gaussians(3, [1.0]), wall=-1.0),
        "two modes": Known(_gaussians(5, [0.7, 0.3])),
    }
