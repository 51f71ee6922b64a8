"""Draws, with what the exact model says of each."""

from typing import Any, NamedTuple

import jax
import numpy as np

from fit.model.likelihood import Likelihood
from fit.model.parameters import Parameters
from fit.model.posterior import Posterior


class CheckedDraws(NamedTuple):
    parameters: Parameters  # with physical offsets
    log_likelihood: np.ndarray  # (draw,): of the exact model, in double precision
    delta: np.ndarray  # (draw,): the log density that was sampled, less the exact one

    def __len__(self) -> int:
        return len(self.delta)

    def take(self, draws: Any) -> "CheckedDraws":
        """Those that the NumPy index `draws` picks."""
        return jax.tree.map(lambda values: values[..., draws], self)


def check_points(posterior: Posterior, points: np.ndarray) -> CheckedDraws:
    """`points` of `posterior`, against the very kernel that was sampled, in its own precision."""
    parameters, log_prior = posterior.decode(points)
    return _checked(posterior.likelihood, parameters, posterior.target.log_density(points) - log_prior)


def check_parameters(likelihood: Likelihood, parameters: Parameters) -> CheckedDraws:
    """`parameters` that were weighed by `likelihood` as it stands, in double precision."""
    return _checked(likelihood, parameters, np.asarray(likelihood.evaluate(parameters).log_density))


def _checked(likelihood: Likelihood, parameters: Parameters, sampled: np.ndarray) -> CheckedDraws:
    exact = likelihood.exact().evaluate(parameters)
    return CheckedDraws(exact.parameters, np.asarray(exact.log_likelihood), np.asarray(sampled - exact.log_density))
