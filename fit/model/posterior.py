"""One model of one star as a sampler's target, and the way back from its points to physical values."""

import jax
import numpy as np

from fit.model.coordinates import Coordinates
from fit.model.family import ModelFamily
from fit.model.fused import FusedLikelihood
from fit.model.key import ModelKey
from fit.model.layout import Guide
from fit.model.likelihood import Likelihood
from fit.model.native import native_posterior
from fit.model.offsets import STANDARDISED
from fit.model.parameters import Parameters
from fit.model.velocities import PointFit
from fit.runtime.arrays import Array
from fit.runtime.target import Target


class Posterior:
    """A key, its layout and the star's terms, in coordinates that suit the posterior near one fit.

    Args:
        family: The star's models.
        trend: Whether this one has a trend.
        near: That fit. The model has its number of planets.
        for_sampling: False for the optimiser's coordinates, in which the prior is not the real one: see `Guide`.
    """

    def __init__(self, family: ModelFamily, trend: bool, near: PointFit, for_sampling: bool = True) -> None:
        self.family, self.key, self.for_sampling = family, ModelKey(near.parameters.planets, trend), for_sampling
        self.layout, self.likelihood = family.layout(self.key), family.likelihood.near(near)
        guide = Guide(near.parameters, float(np.sqrt(2 / near.weights.sum())), for_sampling, near.scatter)
        self.coordinates = Coordinates.around(self.layout, guide)
        epochs = len(family.velocities.data.time)
        cost = epochs / 32 * (0.5 + 0.5 * self.key.planets) + family.velocities.noise.cost(epochs)
        cost += sum(term.cost(self.key.planets) for term in family.likelihood.others)
        precision = family.noise_precision if family.velocities.noise.correlated else family.precision
        native = native_posterior(self.likelihood, self.coordinates, single=precision is np.float32)
        fused = None if native else FusedLikelihood.of(self.likelihood, family.precision, family.noise_precision)
        arguments = fused or self.likelihood, self.coordinates
        self.target = Target(_log_density, arguments, self.coordinates.free, cost, self.likelihood.plain, native)

    def points(self, parameters: Parameters) -> np.ndarray:
        """(points, dimension) for `parameters`, with each offset at its best value."""
        centred = parameters.set(**{STANDARDISED: np.zeros_like(parameters["jitter"])})
        return self.coordinates.encode(centred)[self.coordinates.free].T

    def decode(self, points: np.ndarray) -> tuple[Parameters, Array]:
        """The parameters of `points`, and their log prior density in these coordinates."""
        return self.coordinates.decode_free(points)

    def parameters(self, points: np.ndarray) -> Parameters:
        """Those of `points`, with standardised offsets."""
        return self.decode(points)[0]

    def exact_log_density(self, points: np.ndarray) -> np.ndarray:
        """The target's value at `points` under the exact model in double precision, with no kernel to compile."""
        parameters, log_prior = self.decode(points)
        total = log_prior + self.likelihood.exact().evaluate(parameters).log_density
        return np.nan_to_num(total, nan=-np.inf, neginf=-np.inf)

    def point_fit(self, point: np.ndarray) -> PointFit:
        """What one `point` leaves of each epoch."""
        return self.likelihood.velocities.point_fit(self.parameters(point[None]))

    def monitor(self, points: np.ndarray) -> np.ndarray:
        """(points, quantity): what must converge among `points`."""
        rows = self.layout.monitored(self.parameters(points))
        return rows[np.ptp(rows, axis=1) > 1e-12 * np.abs(rows).max(axis=1)].T


def _log_density(arguments: tuple[Likelihood | FusedLikelihood, Coordinates], x: jax.Array) -> Array:
    likelihood, coordinates = arguments
    parameters, log_prior = coordinates.decode(x)
    return log_prior + likelihood.log_density(parameters)
