"""Directions in which a posterior is wide, but rugged or narrow in places, as a rotation period is.

A metric from the draws' covariance lets such a direction set the step size for all. The gradients show it, so HMC's
paths can take short strides along it, and leave its width to a random walk.
"""

from typing import NamedTuple

import numpy as np

from fit.runtime.target import Target
from fit.sample.hamiltonian import State
from fit.stats.mixture import Mixture, log_sum_exp

_POINTS = 768
_TOLERATED, _STIFF = 2.0, 4.0  # the mean squared gradient along a whitened direction, which is 1 for a Gaussian
_INERTIA = 20  # points that are taken to have had a Gaussian's gradients
_STRIDE = 1.6  # of a walk, in standard deviations


class Metric(NamedTuple):
    roots: np.ndarray  # (mode, dimension, dimension): of each one's inverse
    walk: np.ndarray | None = None  # (dimension,): the typical step along the leading mode's stiffest direction


def fit_metric(target: Target, modes: Mixture, points: np.ndarray) -> Metric:
    """For each of the `modes` of `target`, which were fitted to its draws `points` (point, dimension)."""
    points = points[:: max(len(points) // _POINTS, 1)]
    parts, gradients = modes.log_parts(points), target.value_and_gradient(points)[1]
    shares, white = np.exp(parts - log_sum_exp(parts, axis=0))[:, :, None], gradients @ modes.roots
    squares = (shares * white).transpose(0, 2, 1) @ white + _INERTIA * np.eye(points.shape[1])
    stiffness, directions = np.linalg.eigh(squares / (shares.sum(axis=1, keepdims=True) + _INERTIA))
    axes, leading = modes.roots @ directions, modes.weights.argmax()
    walk = _STRIDE * axes[leading, :, -1] if stiffness[leading, -1] > _STIFF else None
    return Metric(axes / np.sqrt(np.maximum(stiffness / _TOLERATED, 1))[:, None], walk)


def walked(target: Target, step: np.ndarray, state: State, rng: np.random.Generator) -> State:
    """Offers each chain of `state` on `target` a normal multiple of `step`, drawn from `rng`."""
    points = state.points + step * rng.standard_normal((len(state.points), 1))
    offer = State(points, *target.value_and_gradient(points))
    return state.moved(offer.values - state.values > np.log(rng.random(len(points))), offer)
