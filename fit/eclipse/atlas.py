"""Coordinates in which a sampler finds a light curve's posterior nearly Gaussian.

The data fix a few combinations of the parameters a thousand times better than the rest, so the posterior is a thin,
curved sheet, and there may be several. Each gets a chart, a `Shear` that flattens it. The charts lie side by side along
the first coordinate, and share out the posterior among themselves, so nothing is lost or counted twice.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import jax
import numpy as np

from fit.eclipse.coordinates import ROW
from fit.eclipse.posterior import BinaryPosterior
from fit.eclipse.solving import MARKERS, MOST_MODES
from fit.model.part import Part
from fit.runtime.arrays import Array, namespace
from fit.runtime.padding import pad
from fit.runtime.target import Target
from fit.stats.mixture import Mixture
from fit.stats.shear import monomials, shaped

SPACING = 64.0
_COST = 1000.0  # see `Target`


class Territories(Part):
    """Each chart's share of the posterior at a point. Fields have a first axis of charts."""

    centres: Array  # of the `MARKERS`
    whitening: Array
    log_scales: Array
    # Inclinations on either side of 90° are alike. A chart takes those on one side, with an edge so soft.
    softness: Array

    @classmethod
    def of(cls, clouds: Sequence[np.ndarray]) -> Self:
        """For charts whose points are these `clouds`, each (row, point)."""
        marked = [np.asarray(markers(cloud)) for cloud in clouds]
        covariances = np.array([np.cov(own) + 0.1 * np.diag(own.var(axis=1) + 1e-8) for own in marked])
        whitening = np.linalg.inv(np.linalg.cholesky(covariances))
        softness = [0.25 * np.abs(cloud[ROW.impact]).std() + 0.002 for cloud in clouds]
        parts = np.array([own.mean(axis=1) for own in marked]), whitening
        log_scales = pad(np.linalg.slogdet(whitening)[1], MOST_MODES, -1e30)
        return cls(
            pad(parts[0], MOST_MODES), pad(parts[1], MOST_MODES), log_scales, pad(np.array(softness), MOST_MODES, 1)
        )

    def log_share(self, x: Array, member: Array) -> Array:
        """(lane,), at the rows `x`, of the charts that `member` (chart, lane) picks with ones."""
        xp = namespace(x)
        white = (self.whitening[:, :, :, None] * (markers(x) - self.centres[:, :, None])[:, None]).sum(axis=2)
        claims = self.log_scales[:, None] - 15 * xp.log1p((white**2).sum(axis=1) / 30)
        claims = claims - claims.max(axis=0)
        side = xp.logaddexp(0, -x[ROW.impact] / (member * self.softness[:, None]).sum(axis=0))
        return (member * claims).sum(axis=0) - xp.log(xp.exp(claims).sum(axis=0)) - side


class Atlas(Part):
    count: Array
    coefficients: Array  # (chart, row, term)
    skews: Array  # (3, row, chart)
    flares: Array  # (row, row, chart)
    log_dets: Array
    territories: Territories

    def locate(self, white: Array) -> tuple[Array, Array, Array]:
        """For `white` (row, lane): the binary's rows, the ln of the factor on its posterior, and the chart."""
        xp = namespace(white)
        chart = xp.clip(xp.round(white[0] / SPACING), 0, self.count - 1)
        member = 1.0 * (chart == np.arange(MOST_MODES)[:, None])
        white = xp.concat([white[:1] - SPACING * chart, white[1:]])
        numbers, log_det = shaped(white, self.skews @ member, self.flares @ member)
        x = (member[:, None] * (self.coefficients @ monomials(numbers))).sum(axis=0)
        return x, log_det + self.log_dets @ member + self.territories.log_share(x, member), chart


class Charted(NamedTuple):
    """Its functions take a sampler's points (point, dimension)."""

    posterior: BinaryPosterior
    atlas: Atlas
    modes: Mixture
    sheets: np.ndarray  # (chart,): the separate solution to which each belongs

    def target(self) -> Target:
        free = np.arange(self.atlas.coefficients.shape[1]) < self.modes.means.shape[1]
        return Target(_log_density, (self.posterior, self.atlas), free, _COST)

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        """As `Atlas.locate`, for `points`."""
        return tuple(map(np.asarray, self.atlas.locate(pad(points.T, self.atlas.coefficients.shape[1]))))

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """The target's at `points`, without the cost of its gradient."""
        x, log_factor, _ = self.locate(points)
        return self.posterior.log_density_on_host(x) + log_factor


def _log_density(arguments: tuple[BinaryPosterior, Atlas], white: jax.Array) -> Array:
    posterior, atlas = arguments
    x, log_factor, _ = atlas.locate(white)
    return posterior.log_density(x) + log_factor


def markers(x: Array) -> Array:
    """The rows of `x` that tell one solution from another."""
    xp = namespace(x)
    return xp.stack([xp.abs(x[row]) if row == ROW.impact else x[row] for row in MARKERS])
