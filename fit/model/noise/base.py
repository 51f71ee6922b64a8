"""The seam for a new noise model."""

import math
from collections.abc import Sequence
from typing import ClassVar, Self

import jax
import numpy as np

from fit import native
from fit.model.layout import Block
from fit.model.noise.whitening import DenseWhitener, Whitener
from fit.model.parameters import Parameters
from fit.model.part import Part
from fit.model.star_priors import StarPriors
from fit.runtime.arrays import Array, namespace
from fit.spec.observations import Observations

PEAK = 1 / math.sqrt(2 * math.pi)


class Noise(Part):
    """What the signals leave. Every residual has a white `variance` (epoch, lane): its error and jitter squared.

    A subclass needs `for_star` and `log_likelihood`. If it is correlated it also needs `covariance`, from which
    `whitener` and `condition` follow; it may replace the first with something faster.
    """

    correlated: ClassVar[bool] = True
    padded: ClassVar[bool] = False  # whether it takes padded epochs, which let stars share a kernel

    @classmethod
    def for_star(cls, observations: Observations, priors: StarPriors, epochs: int) -> "Noise":
        """For `observations` with these `priors`, in arrays of so many `epochs`."""
        raise NotImplementedError

    def blocks(self, priors: StarPriors) -> Sequence[Block]:
        """Its own parameters, for a star with these `priors`."""
        return []

    def log_likelihood(self, residual: Array, variance: Array, parameters: Parameters) -> Array:
        """(lane,), for `residual` and `variance` (epoch, lane) and its blocks of `parameters`. In NumPy and JAX."""
        raise NotImplementedError

    def covariance(self, parameters: Parameters, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Of the correlated part, between the times `first` and `second`, for `parameters` of one lane."""
        raise NotImplementedError

    def cost(self, epochs: int) -> float:
        """What it adds to `Target.cost`, for so many `epochs`."""
        return 0.0

    def general(self) -> "Noise":
        """Its twin that holds for any parameters, and not only those that the priors allow."""
        return self

    def first(self, epochs: int) -> Self:
        """Cut to so many `epochs`, if it is `padded`."""
        return jax.tree.map(lambda values: values[:epochs] if values.ndim else values, self)

    def outlier_probability(self, residual: np.ndarray, variance: np.ndarray, parameters: Parameters) -> np.ndarray:
        """Of each `residual`, given its white `variance` and the `parameters`."""
        return np.zeros_like(residual)

    def without_outliers(self) -> Self:
        """Its twin that discounts no point."""
        return self

    def whitener(self, parameters: Parameters, time: np.ndarray, variance: np.ndarray) -> Whitener:
        """For the real epochs, at `time`, under `parameters` and `variance` (epoch, lane) with no outliers."""
        if not self.correlated:
            return Whitener(variance**-0.5)
        return DenseWhitener.of(self.covariance(parameters, time, time) + np.diag(variance[:, 0]))

    def gram(
        self, parameters: Parameters, time: np.ndarray, variance: np.ndarray, columns: np.ndarray, single: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """That of `columns`, by the `whitener` for these `parameters`, `time` and `variance`.

        With `single`, the columns may be whitened in single precision.
        """
        if not self.correlated and (library := native.library()):
            return tuple(library.weighted_gram(variance, columns))
        return self.whitener(parameters, time, variance).gram(columns)

    def condition(
        self, parameters: Parameters, time: np.ndarray, residual: np.ndarray, variance: np.ndarray, wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean (time, lane) and standard deviation (time, 1) of the correlated part at the times `wanted`.

        Given are `residual` (epoch, lane) at `time`, and one lane of `parameters` and of `variance` (epoch,).
        """
        if not self.correlated:
            return np.zeros((len(wanted), residual.shape[1])), np.zeros((len(wanted), 1))
        columns = np.hstack([self.covariance(parameters, time, wanted), residual])
        between, seen = np.hsplit(self.whitener(parameters, time, variance[:, None])(columns), [len(wanted)])
        left = self.covariance(parameters, time[:1], time[:1]) - (between**2).sum(axis=0)  # the noise is stationary
        return between.T @ seen, np.sqrt(np.maximum(left, 0)).T


class WhiteNoise(Noise):
    """Independent points. A subclass has `density` and `slopes`, and then runs in the fused kernel.

    Its fields are numbers, or arrays (epoch, 1).
    """

    present: Array  # False in padding

    correlated = False
    padded = True

    def density(self, residual: Array, variance: Array) -> tuple[Array, Array | None]:
        """Of each `residual` with its `variance`, as a factor and the logarithm of another, if there is one."""
        raise NotImplementedError

    def slopes(self, residual: Array, variance: Array) -> tuple[Array, Array]:
        """Of each point's log density, by `residual` and by `variance`."""
        raise NotImplementedError

    def log_likelihood(self, residual: Array, variance: Array, parameters: Parameters) -> Array:
        xp, (factor, exponent) = namespace(residual), self.density(residual, variance)
        # A logarithm costs as much as the whole orbit, so one is shared by a product of several points.
        logarithms = xp.log(math.prod(xp.split(xp.where(self.present, factor, 1.0), math.gcd(len(residual), 8))))
        total = xp.ones(len(logarithms)) @ logarithms
        return total if exponent is None else total + (1.0 * self.present[:, 0]) @ exponent

    def inlier(self, residual: Array, variance: Array) -> Array:
        """The probability that each `residual`, with its `variance`, is no outlier."""
        return namespace(residual).ones_like(residual)

    def outlier_probability(self, residual: np.ndarray, variance: np.ndarray, parameters: Parameters) -> np.ndarray:
        return 1 - np.asarray(self.inlier(residual, variance))
