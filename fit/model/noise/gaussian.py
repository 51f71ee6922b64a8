"""White Gaussian noise."""

from typing import Self

import numpy as np

from fit.model.noise.base import PEAK, WhiteNoise
from fit.model.star_priors import StarPriors
from fit.runtime.arrays import Array, namespace
from fit.spec.observations import Observations


class Gaussian(WhiteNoise):
    @classmethod
    def for_star(cls, observations: Observations, priors: StarPriors, epochs: int) -> Self:
        return cls(np.arange(epochs)[:, None] < len(observations))

    def density(self, residual: Array, variance: Array) -> tuple[Array, Array]:
        return PEAK / namespace(residual).sqrt(variance), -0.5 * residual**2 / variance

    def slopes(self, residual: Array, variance: Array) -> tuple[Array, Array]:
        precision = 1 / variance
        return -residual * precision, 0.5 * precision * (residual**2 * precision - 1)
