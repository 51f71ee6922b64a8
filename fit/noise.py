"""The probability of residuals under each noise model.

Each model's `log_likelihood` takes residuals and white variances (epoch, lane) and Gaussian-process
hyperparameters (4 or 0, lane), in NumPy or JAX, and gives (lane,).
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

OUTLIER_SHARE = 0.01
_PEAK = 1 / math.sqrt(2 * math.pi)


class Gaussian(NamedTuple):
    present: Any  # (epoch, 1): False in padding

    def density(self, residual: Any, variance: Any) -> tuple[Any, Any]:
        """Each point's, as a factor and the logarithm of another."""
        return _PEAK / residual.__array_namespace__().sqrt(variance), -0.5 * residual**2 / variance

    def slopes(self, residual: Any, variance: Any) -> tuple[Any, Any]:
        """Of each point's log density, by residual and by variance."""
        precision = 1 / variance
        return -residual * precision, 0.5 * precision * (residual**2 * precision - 1)

    def log_likelihood(self, residual: Any, variance: Any, _: Any) -> Any:
        return _white(self, residual, variance)


class Robust(NamedTuple):
    """Each point is Gaussian or, rarely, from a Cauchy distribution as wide as all the data.

    Unlike a Student-t, this leaves the Gaussian answer alone when there is no outlier. Its width makes
    a wild point cost less as an outlier than as the periastron of a planet invented for it.
    """

    present: Any
    share: Any  # (epoch, 1): the prior probability of being an outlier
    width: Any

    def outlier_probability(self, residual: np.ndarray, variance: np.ndarray) -> np.ndarray:
        core, tail = self._parts(residual, variance)
        return tail / (core + tail)

    def density(self, residual: Any, variance: Any) -> tuple[Any, float]:
        core, tail = self._parts(residual, variance)
        return core + tail, 0.0

    def slopes(self, residual: Any, variance: Any) -> tuple[Any, Any]:
        core, tail = self._parts(residual, variance)
        inlier, precision = core / (core + tail), 1 / variance
        by_residual = -residual * (inlier * precision + 2 * (1 - inlier) * (1 / (self.width**2 + residual**2)))
        return by_residual, 0.5 * inlier * precision * (residual**2 * precision - 1)

    def log_likelihood(self, residual: Any, variance: Any, _: Any) -> Any:
        return _white(self, residual, variance)

    def _parts(self, residual: Any, variance: Any) -> tuple[Any, Any]:
        xp, precision = residual.__array_namespace__(), 1 / variance
        # Good to 1e-7, at a third of the cost.
        bell = xp.exp((-0.5 * residual**2 * precision).astype(xp.float32)).astype(residual.dtype)
        core = (1 - self.share) * _PEAK * bell * xp.sqrt(precision)
        return core, self.share * (self.width / math.pi) * (1 / (self.width**2 + residual**2))


def _white(noise: Gaussian | Robust, residual: Any, variance: Any) -> Any:
    xp, (factor, exponent) = residual.__array_namespace__(), noise.density(residual, variance)
    # A logarithm costs as much as the whole orbit, so one is shared by a product of several points.
    logarithms = xp.log(math.prod(xp.split(xp.where(noise.present, factor, 1.0), math.gcd(len(residual), 8))))
    total = xp.ones(len(logarithms)) @ logarithms
    return total + (1.0 * noise.present[:, 0]) @ exponent if isinstance(noise, Gaussian) else total


class FixedProcess(NamedTuple):
    """A fixed kernel and one jitter: one eigendecomposition serves every evaluation."""

    rotation: Any  # (epoch, epoch)
    excess: Any  # (epoch, 1): each eigenvalue less the measurement variance in the same row

    def log_likelihood(self, residual: Any, variance: Any, _: Any) -> Any:
        everywhere = Gaussian(np.ones(self.excess.shape, dtype=bool))
        return _white(everywhere, self.rotation @ residual, variance + self.excess)


class Process(NamedTuple):
    time: Any  # (epoch,)

    def log_likelihood(self, residual: Any, variance: Any, gp: Any) -> Any:
        if not isinstance(residual, np.ndarray):
            return jax.vmap(_process_density, in_axes=(None, 1, 1, 1))(self.time, residual, variance, gp)
        lanes = zip(residual.T, variance.T, gp.T, strict=True)
        return np.array([_process_density(self.time, *lane) for lane in lanes])


Noise = Gaussian | Robust | FixedProcess | Process


def process_covariance(gp: Any, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between two sets of times, for one set of hyperparameters."""
    return np.asarray(_kernel(jnp.asarray(gp))(first, second))


def _kernel(gp: jax.Array) -> Any:
    from tinygp import kernels  # slow to import, and most fits have no use for it

    amplitude, period, smoothness, decay = gp
    return amplitude**2 * kernels.ExpSquared(decay) * kernels.ExpSineSquared(period, gamma=0.5 / smoothness**2)


@jax.jit
def _process_density(time: jax.Array, residual: jax.Array, variance: jax.Array, gp: jax.Array) -> jax.Array:
    from tinygp import GaussianProcess

    return GaussianProcess(_kernel(gp), time, diag=variance).log_probability(residual)
