"""A quasi-periodic Gaussian process, shared by all instruments."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import jax
import numpy as np

from fit.model.layout import Block
from fit.model.noise.base import Noise
from fit.model.noise.gaussian import Gaussian
from fit.model.parameters import Parameters
from fit.model.scalars import Scalars
from fit.model.star_priors import StarPriors
from fit.runtime.arrays import Array, namespace
from fit.spec.observations import Observations

if TYPE_CHECKING:
    import tinygp

_LABELS = ("gp_amplitude", "gp_period", "gp_smoothness", "gp_decay")


class QuasiPeriodic(Noise):
    time: Array  # (epoch,)

    @classmethod
    def for_star(cls, observations: Observations, priors: StarPriors, epochs: int) -> Noise:
        time = observations.time - priors.reference_time
        if len(priors.offsets) > 1 or not all(prior.fixed for prior in priors.gp):
            return cls(time)
        covariance = _covariance(np.array([prior.low for prior in priors.gp]), time, time)
        values, vectors = np.linalg.eigh(covariance + np.diag(observations.variance()))
        return FixedQuasiPeriodic(time, vectors.T, (values - observations.variance())[:, None])

    def blocks(self, priors: StarPriors) -> Sequence[Block]:
        return [Scalars("gp", priors.gp, labels=_LABELS, multimodal=(_LABELS.index("gp_period"),))]

    def log_likelihood(self, residual: Array, variance: Array, parameters: Parameters) -> Array:
        if namespace(residual, parameters["gp"]) is not np:
            return jax.vmap(_log_density, in_axes=(None, 1, 1, 1))(self.time, residual, variance, parameters["gp"])
        lanes = zip(residual.T, variance.T, parameters["gp"].T, strict=True)
        return np.array([_log_density(self.time, *lane) for lane in lanes])

    def covariance(self, parameters: Parameters, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.asarray(_covariance(parameters["gp"][:, 0], first, second))

    def cost(self, epochs: int) -> float:
        return epochs**2 * (1 / 3200 + 1 / 4)


class FixedQuasiPeriodic(QuasiPeriodic):
    """With a fixed kernel and one jitter, one eigendecomposition serves every evaluation."""

    rotation: Array  # (epoch, epoch)
    excess: Array  # (epoch, 1): each eigenvalue less the measurement variance in the same row

    def log_likelihood(self, residual: Array, variance: Array, parameters: Parameters) -> Array:
        everywhere = Gaussian(np.ones(self.excess.shape, dtype=bool))
        return everywhere.log_likelihood(self.rotation @ residual, variance + self.excess, parameters)

    def cost(self, epochs: int) -> float:
        return epochs**2 / 3200

    def general(self) -> Noise:
        return QuasiPeriodic(self.time)


def _kernel(hyperparameters: jax.Array) -> "tinygp.kernels.Kernel":
    from tinygp import kernels  # slow to import, and most fits have no use for it

    amplitude, period, smoothness, decay = hyperparameters
    return amplitude**2 * kernels.ExpSquared(decay) * kernels.ExpSineSquared(period, gamma=0.5 / smoothness**2)


@jax.jit
def _covariance(hyperparameters: jax.Array, first: jax.Array, second: jax.Array) -> jax.Array:
    return _kernel(hyperparameters)(first, second)


@jax.jit
def _log_density(time: jax.Array, residual: jax.Array, variance: jax.Array, hyperparameters: jax.Array) -> jax.Array:
    from tinygp import GaussianProcess

    return GaussianProcess(_kernel(hyperparameters), time, diag=variance).log_probability(residual)
