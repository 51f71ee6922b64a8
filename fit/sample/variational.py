"""Fitting a Gaussian or a planar flow to one mode by maximising the evidence lower bound (ELBO)."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax

from fit.runtime.arrays import Array
from fit.runtime.packing import Packing, pack
from fit.runtime.target import LANES, Target
from fit.sample.base import Problem
from fit.sample.flows.blocks import in_blocks, pad_coordinates
from fit.sample.flows.planar import PlanarFlow
from fit.stats.mixture import Mixture

_MOST_MODES = 4
_LEAST_WEIGHT = 0.01  # lighter modes get no fit of their own; the correction still draws from them
_SEPARATION = 4.0  # in standard deviations
_GAUSSIAN_STEPS = 200
_GAUSSIAN_RATE = 0.08
_GAUSSIAN_ROUNDS = 4
_ADAM = optax.chain(optax.clip_by_global_norm(10.0), optax.scale_by_adam(b2=0.99))

_Training = tuple[Array, optax.OptState]  # the packed parameters, and Adam's moments


@dataclass(frozen=True)
class Approximation:
    """The distribution of centre + root @ flow(noise), for standard normal noise."""

    centre: np.ndarray
    root: np.ndarray
    packing: Packing
    parameters: Array

    def push(self, noise: np.ndarray) -> np.ndarray:
        """The points (point, dimension) that `noise` of the same shape becomes."""
        dimension = len(self.centre)
        white = in_blocks(partial(_forward, self.packing, self.parameters), pad_coordinates(noise))[0]
        return self.centre + white[:, :dimension] @ self.root.T

    def pull(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The noise behind `points` (point, dimension), and ln |det ∂point/∂noise| (point,)."""
        white = pad_coordinates((points - self.centre) @ np.linalg.inv(self.root).T)
        noise, log_det = in_blocks(partial(_inverse, self.packing, self.parameters), white)
        return noise[:, : len(self.centre)], log_det + np.linalg.slogdet(self.root)[1]

    def gaussian(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and log scale of the flow's Gaussian, in whitened coordinates."""
        flow, dimension = self.packing.unpack(np.asarray(self.parameters)), len(self.centre)
        return flow.mean[:dimension], flow.log_scale[:dimension]

    def frame(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre and root that make the flow's Gaussian a standard one."""
        mean, log_scale = self.gaussian()
        return self.centre + self.root @ mean, self.root * np.exp(log_scale)


def fit_gaussians(problem: Problem, rng: np.random.Generator) -> list[Approximation]:
    """One for each of the leading separate modes of `problem`, fitted with noise from `rng`."""
    fits: list[Approximation] = []
    for group in separate_modes(problem.modes)[:_MOST_MODES]:
        if fits and problem.modes.weights[group].sum() < _LEAST_WEIGHT:
            break
        frame = _merged(problem.modes.take(group))
        for _ in range(_GAUSSIAN_ROUNDS):
            fit = maximise_elbo(problem.target, *frame, 0, _GAUSSIAN_STEPS, _GAUSSIAN_RATE, rng)
            mean, log_scale = fit.gaussian()
            # After a long way from the start, the steps were of the wrong size to finish the job.
            if np.abs(mean).max() < 1 and np.abs(log_scale).max() < 1:
                break
            frame = fit.frame()
        fits.append(fit)
    return fits


def maximise_elbo(
    target: Target,
    centre: np.ndarray,
    root: np.ndarray,
    layers: int,
    steps: float,
    learning_rate: float,
    rng: np.random.Generator,
) -> Approximation:
    """Fits a flow by Adam with cosine decay.

    Args:
        target: The density to approximate.
        centre: The mean (dimension,) of the Gaussian that the fit starts as.
        root: A square root (dimension, dimension) of its covariance. The flow works in the coordinates that it whitens.
        layers: The number of planar layers. With none, the fit is a Gaussian that is diagonal in those coordinates.
        steps: Of Adam, for a cheap target. A costly one gets fewer, down to a third.
        learning_rate: At the first step.
        rng: For the layers' first weights, and each step's noise.
    """
    dimension = len(centre)
    count = int(steps * np.clip(np.sqrt(10 / target.cost), 1 / 3, 1))
    packing, parameters = pack(PlanarFlow(dimension, layers, rng))
    state: _Training = parameters, _start_adam(parameters)
    # The flow starts as the identity, so the first points are their own noise.
    white = noise = pad_coordinates(rng.standard_normal((LANES, dimension)))
    for rate in learning_rate * (1 + np.cos(np.pi * np.arange(count) / count)) / 2:
        values, gradients = target.value_and_gradient(centre + np.asarray(white)[:, :dimension] @ root.T)
        following = pad_coordinates(rng.standard_normal((LANES, dimension)))
        slopes = pad_coordinates(gradients @ root)
        slopes[values == -np.inf] = np.nan
        state, white = _ascend(packing, state, np.stack([noise, slopes, following]), rate)
        noise = following
    return Approximation(centre, root, packing, state[0])


def separate_modes(modes: Mixture) -> list[np.ndarray]:
    """The indices of the components of `modes` in each group that overlaps, heaviest group first."""
    distances = modes.squared_distances(modes.means)
    close = np.maximum(distances, distances.T) < _SEPARATION**2 + modes.means.shape[1]
    groups, left = [], np.ones(len(modes), dtype=bool)
    while left.any():
        groups.append(np.flatnonzero(left & close[left.argmax()]))
        left[groups[-1]] = False
    return sorted(groups, key=lambda group: -modes.weights[group].sum())


def _merged(group: Mixture) -> tuple[np.ndarray, np.ndarray]:
    centre = group.weights @ group.means
    spreads = np.concatenate([group.roots, (group.means - centre)[:, :, None]], axis=2)
    # QR finds the covariance's root without squaring its condition number.
    stacked = np.concatenate(list(spreads * np.sqrt(group.weights)[:, None, None]), axis=1)
    return centre, np.transpose(np.linalg.qr(stacked.T, mode="r"))


_start_adam = jax.jit(_ADAM.init)


@partial(jax.jit, static_argnums=0)
def _ascend(packing: Packing, state: _Training, batch: jax.Array, rate: jax.Array) -> tuple[_Training, jax.Array]:
    """One step, given the target's slopes at the last points; then the points for the next step.

    This is the path gradient (Roeder et al. 2017), whose noise vanishes as the fit becomes exact.
    Points outside the target's support have NaN slopes and pull on nothing.
    """
    (parameters, moments), (noise, slopes, following) = state, batch

    def surrogate(parameters: jax.Array) -> jax.Array:
        points, _, score = packing.unpack(parameters).forward(noise)
        pull = jnp.where(jnp.isnan(slopes), 0.0, jnp.clip(slopes - score, -1e6, 1e6))
        return jnp.sum(points * jax.lax.stop_gradient(pull)) / len(noise)

    direction, moments = _ADAM.update(jax.grad(surrogate)(parameters), moments)
    parameters = parameters + rate * direction
    return (parameters, moments), packing.unpack(parameters).forward(following)[0]


@partial(jax.jit, static_argnums=0)
def _forward(packing: Packing, parameters: jax.Array, noise: jax.Array) -> tuple[jax.Array]:
    return packing.unpack(parameters).forward(noise)[:1]


@partial(jax.jit, static_argnums=0)
def _inverse(packing: Packing, parameters: jax.Array, points: jax.Array) -> tuple[jax.Array, jax.Array]:
    return packing.unpack(parameters).inverse(points)
