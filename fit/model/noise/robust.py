"""White noise with rare outliers."""

import math
from dataclasses import replace
from typing import Self

import numpy as np

from fit.model.noise.base import PEAK, WhiteNoise
from fit.model.star_priors import StarPriors
from fit.runtime.arrays import Array, namespace
from fit.runtime.padding import pad
from fit.spec.observations import Observations

OUTLIER_SHARE = 0.01


class Robust(WhiteNoise):
    """Each point is Gaussian or, rarely, from a Cauchy distribution as wide as all the data.

    Unlike a Student-t, this leaves the Gaussian answer alone when there is no outlier. Its width makes
    a wild point cost less as an outlier than as the periastron of a planet invented for it.
    """

    share: Array  # the prior probability of being an outlier
    width: Array

    @classmethod
    def for_star(cls, observations: Observations, priors: StarPriors, epochs: int) -> Self:
        # Among one or two points of an instrument, nothing says which is the wild one.
        index = observations.instrument_index
        share = pad(np.where(np.bincount(index)[index] > 2, OUTLIER_SHARE, 1e-12), epochs, OUTLIER_SHARE)
        return cls(np.arange(epochs)[:, None] < len(observations), share[:, None], np.asarray(priors.spread / 2))

    def density(self, residual: Array, variance: Array) -> tuple[Array, None]:
        core, tail = self._parts(residual, variance)
        return core + tail, None

    def slopes(self, residual: Array, variance: Array) -> tuple[Array, Array]:
        core, tail = self._parts(residual, variance)
        inlier, precision = core / (core + tail), 1 / variance
        by_residual = -residual * (inlier * precision + 2 * (1 - inlier) * (1 / (self.width**2 + residual**2)))
        return by_residual, 0.5 * inlier * precision * (residual**2 * precision - 1)

    def inlier(self, residual: Array, variance: Array) -> Array:
        core, tail = self._parts(residual, variance)
        return core / (core + tail)

    def without_outliers(self) -> Self:
        """A vanishing share needs no kernel of its own."""
        return replace(self, share=np.full_like(self.share, 1e-20))

    def _parts(self, residual: Array, variance: Array) -> tuple[Array, Array]:
        xp, precision = namespace(residual), 1 / variance
        # Good to 1e-7, at a third of the cost.
        bell = xp.exp((-0.5 * residual**2 * precision).astype(xp.float32)).astype(residual.dtype)
        core = (1 - self.share) * PEAK * bell * xp.sqrt(precision)
        return core, self.share * (self.width / math.pi) * (1 / (self.width**2 + residual**2))
