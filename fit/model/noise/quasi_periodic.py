"""A quasi-periodic Gaussian process, shared by all instruments."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular

from emulate.compiling import stored
from fit.model.layout import Block
from fit.model.noise.base import Noise
from fit.model.noise.gaussian import Gaussian
from fit.model.parameters import Parameters
from fit.model.scalars import Scalars
from fit.model.star_priors import StarPriors
from fit.runtime.arrays import Array, namespace
from fit.spec.observations import Observations

_LABELS = ("gp_amplitude", "gp_period", "gp_smoothness", "gp_decay")
_NEGLIGIBLE = 120.0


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
            return _log_densities(self.time, (residual.T, variance.T, parameters["gp"].T))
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


@jax.jit
def _covariance(hyperparameters: jax.Array, first: jax.Array, second: jax.Array) -> jax.Array:
    amplitude, period, smoothness, decay = hyperparameters
    # The sine of a difference needs only each epoch's own, where a GP library takes one for every pair.
    (sin, cos), (other_sin, other_cos) = (
        stored((jnp.sin(jnp.pi * time / period), jnp.cos(jnp.pi * time / period))) for time in (first, second)
    )
    wave, lag = jnp.outer(sin, other_cos) - jnp.outer(cos, other_sin), first[:, None] - second
    # Smaller terms change nothing, and their products underflow, which is slow.
    return amplitude**2 * jnp.exp(-0.5 * jnp.minimum(wave**2 * smoothness**-2 + lag**2 * decay**-2, _NEGLIGIBLE))


@jax.jit
def _log_density(time: jax.Array, residual: jax.Array, variance: jax.Array, hyperparameters: jax.Array) -> jax.Array:
    return _log_normal(residual, _covariance(hyperparameters, time, time) + jnp.diag(variance))


@jax.custom_jvp
def _log_densities(time: Array, lanes: tuple) -> jax.Array:
    return jax.lax.map(lambda lane: _log_density(time, *lane), lanes)


@_log_densities.defjvp
def _log_densities_slope(values: tuple, changes: tuple) -> tuple[jax.Array, jax.Array]:
    """Each lane is finished before the next, so that its matrices stay in the cache. That is twice as fast."""
    time, lanes = values
    densities, slopes = jax.lax.map(jax.value_and_grad(lambda lane: _log_density(time, *lane)), lanes)
    parts = [(slope * change).sum(axis=1) for slope, change in zip(slopes, changes[1], strict=True)]
    return densities, sum(parts[1:], parts[0])


@jax.custom_jvp
def _log_normal(residual: jax.Array, covariance: jax.Array) -> jax.Array:
    root = jax.lax.linalg.cholesky(covariance, symmetrize_input=False)
    return _whitened_log_normal(solve_triangular(root, residual, lower=True), root)


@_log_normal.defjvp
def _log_normal_slope(values: tuple, changes: tuple) -> tuple[jax.Array, jax.Array]:
    """In closed form. With the lanes in turn, a gradient at 177 epochs takes 1.1 ms, and 5 ms through tinygp."""
    (residual, covariance), (by_residual, by_covariance) = values, changes
    root = jax.lax.linalg.cholesky(covariance, symmetrize_input=False)
    whitener = solve_triangular(root, jnp.eye(len(residual)), lower=True)
    white = whitener @ residual
    pull = white @ whitener
    slope = 0.5 * jnp.sum((jnp.outer(pull, pull) - whitener.T @ whitener) * by_covariance) - pull @ by_residual
    return _whitened_log_normal(white, root), slope


def _whitened_log_normal(white: jax.Array, root: jax.Array) -> jax.Array:
    return -0.5 * (white @ white + len(white) * np.log(2 * np.pi)) - jnp.log(jnp.diag(root)).sum()
