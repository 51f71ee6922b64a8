"""Training: Adam finds the rough shape, then Levenberg–Marquardt on every weight gains the last three digits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax import Array
from jax.flatten_util import ravel_pytree
from jax.scipy.linalg import cho_factor, cho_solve
from numpy.typing import NDArray

from .emulator import Emulator, Metadata, half_angle
from .network import CoefficientNetwork
from .synthetic import Curves, random_curves
from .validation import ValidationReport, validate

MAX_ECCENTRICITY = 0.99
_ORBITS, _POINTS = 48, 96
_ADAM_BLOCK = 30  # Adam steps that count as one step of progress
_REWEIGHT_EVERY = 20
# The pull of the coefficients towards their start, relative to the current error. Without it one of them may die away
# early, where no gradient can revive it, and the fit ends several times worse.
_TETHER = 2.5


@dataclass(frozen=True, eq=False)
class TrainingResult:
    """A trained `emulator`, its learning curve, and a `report` of its errors on points that it was not trained on.

    Attributes:
        losses: The root-mean-square velocity error / K on the training curves, after each step.
        adam_steps: How many of those steps are Adam's. The rest are the least-squares finish.
    """

    emulator: Emulator
    losses: NDArray = field(repr=False)
    adam_steps: int
    report: ValidationReport


def train(
    seed: int = 0,
    progress: Callable[[int, int, float], None] | None = None,
    *,
    width: int = 8,
    degree: int = 7,
    steps: int = 1200,
) -> TrainingResult:
    """Train from `seed`, calling any `progress` with (done, total, loss) after each of `steps` steps.

    `width` is the number of hidden units and `degree` that of the head's rational function. Check `report.passed`.
    """
    if not 0 <= seed < 2**32:
        raise ValueError(f"the seed must be between 0 and {2**32 - 1}, not {seed}")
    if width < 1 or degree < 2 or steps < 2:
        raise ValueError("training needs a width of at least 1, a degree of at least 2 and at least 2 steps")
    network = CoefficientNetwork(width, degree, MAX_ECCENTRICITY, nnx.Rngs(seed))
    problem = _Problem(network, random_curves(np.random.default_rng(seed), _ORBITS, _POINTS, MAX_ECCENTRICITY))

    adam_steps = max(steps // 12, 1)
    losses = []
    for loss in islice(chain(problem.adam(adam_steps), problem.least_squares()), steps):
        losses.append(loss)
        if progress:
            progress(len(losses), steps, loss)

    emulator = Emulator(problem.network(problem.x).weights(), Metadata(MAX_ECCENTRICITY, seed, np.nan))
    report = validate(emulator)
    emulator = replace(emulator, metadata=replace(emulator.metadata, max_error=report.max_error))
    return TrainingResult(emulator, np.array(losses), adam_steps, report)


class _Problem:
    """The fit of a network to curves. Each optimiser moves `x`, the flattened weights, and yields the loss."""

    def __init__(self, network: CoefficientNetwork, curves: Curves) -> None:
        self.curves = curves
        self.start = network(jnp.asarray(curves.e))
        self.graph, state = nnx.split(network)
        self.x, self.unravel = ravel_pytree(state)

    def network(self, x: Array) -> CoefficientNetwork:
        """The network with the flattened weights `x` (weight,)."""
        return nnx.merge(self.graph, self.unravel(x))

    def coefficients(self, x: Array) -> Array:
        """(coefficient, orbit): what the weights `x` give for the training curves."""
        return self.network(x)(jnp.asarray(self.curves.e))

    def misfit(self, coefficients: Array) -> Array:
        """2 sin(Δf/2) (point, orbit), whose size is the velocity error / K for the worst ω.

        `coefficients` are (coefficient, orbit), or (coefficient, point, orbit).
        """
        a, b = half_angle(self.curves.phase, coefficients)
        half = self.curves.true_anomaly / 2
        return 2 * (a * np.cos(half) - b * np.sin(half)) / jnp.sqrt(a * a + b * b)

    def residuals(self, x: Array) -> Array:
        """The misfits at the weights `x`, and then how far each coefficient has drifted from its start."""
        coefficients = self.coefficients(x)
        return jnp.concatenate([self.misfit(coefficients), jnp.log(coefficients / self.start)]).ravel()

    def jacobian(self, x: Array) -> Array:
        """(residual, weight), at the weights `x`.

        By the chain rule through the coefficients, so that the network is differentiated once an orbit.
        """
        coefficients, by_weight = self.coefficients(x), jax.jacfwd(self.coefficients)(x)
        per_point = jnp.broadcast_to(coefficients[:, None], (len(coefficients), *self.curves.phase.shape))
        head = jax.grad(lambda c: self.misfit(c).sum())(per_point)
        parts = jnp.einsum("cpo,cow->pow", head, by_weight), by_weight / coefficients[..., None]
        return jnp.concatenate(parts).reshape(-1, len(x))

    def curvature(self, x: Array, direction: Array) -> Array:
        """The residuals' second derivative at the weights `x`, along `direction` (weight,)."""
        return jax.jvp(lambda y: jax.jvp(self.residuals, (y,), (direction,))[1], (x,), (direction,))[1]

    def adam(self, blocks: int) -> Iterator[float]:
        """Yields the loss after each of `blocks` runs of steps, over which the learning rate decays to zero."""
        optimiser = optax.adam(optax.cosine_decay_schedule(3e-3, blocks * _ADAM_BLOCK))

        def step(carry: tuple, _: None) -> tuple[tuple, Array]:
            x, state = carry
            loss, gradient = jax.value_and_grad(lambda y: jnp.mean(self.misfit(self.coefficients(y)) ** 2))(x)
            update, state = optimiser.update(gradient, state)
            return (x + update, state), loss

        block = jax.jit(lambda carry: jax.lax.scan(step, carry, length=_ADAM_BLOCK))
        state = optimiser.init(self.x)
        for _ in range(blocks):
            (self.x, state), losses = block((self.x, state))
            yield float(losses[-1]) ** 0.5

    def least_squares(self) -> Iterator[float]:
        """Levenberg–Marquardt with geodesic acceleration (Transtrum & Sethna 2012), for a long curved valley."""
        linearise, propose = jax.jit(self.linearise), jax.jit(self.propose)
        errors_at = jax.jit(lambda x: jnp.abs(self.misfit(self.coefficients(x))))
        errors = np.asarray(errors_at(self.x))
        emphasis, damping = np.ones_like(errors), 1e-3
        while True:
            for _ in range(_REWEIGHT_EVERY):
                scale = np.concatenate([emphasis, np.full(self.start.shape, _TETHER * errors.mean())]).ravel()
                linear = linearise(self.x, scale)
                for _ in range(10):
                    moved, better = propose(self.x, scale, *linear, damping)
                    if better:
                        self.x, damping = moved, damping / 3
                        break
                    damping = min(2 * damping, 1e3)
                errors = np.asarray(errors_at(self.x))
                yield float(np.sqrt(np.mean(errors**2)))
            emphasis = _reweighted(emphasis, errors)

    def linearise(self, x: Array, scale: Array) -> tuple[Array, Array]:
        """The Jacobian J at the weights `x`, with its rows multiplied by `scale` (residual,); and JᵀJ."""
        jacobian = scale[:, None] * self.jacobian(x)
        return jacobian, jacobian.T @ jacobian

    def propose(self, x: Array, scale: Array, jacobian: Array, normal: Array, damping: float) -> tuple[Array, Array]:
        """New weights one step on from `x`, and whether to take them.

        `jacobian` and `normal` are what `linearise` gives for `x` and `scale`. `damping` is added to the diagonal of
        `normal`, and shortens the step.
        """
        factor = cho_factor(normal + damping * jnp.eye(len(x)))
        before = scale * self.residuals(x)
        velocity = -cho_solve(factor, before @ jacobian)
        acceleration = -cho_solve(factor, (scale * self.curvature(x, velocity)) @ jacobian)
        moved = x + velocity + acceleration / 2
        after = scale * self.residuals(moved)
        return moved, (after @ after < before @ before) & (acceleration @ acceleration < velocity @ velocity)


def _reweighted(emphasis: NDArray, errors: NDArray) -> NDArray:
    """Lawson's reweighting, tempered: the target is the largest error, not the mean square.

    Errors are judged partly against their own orbit's, so that the common low eccentricities stay the most accurate.
    """
    typical = errors.mean() ** 0.3 * errors.mean(axis=0) ** 0.7
    emphasis = emphasis**0.8 * (errors / typical + 0.5) ** 0.3
    return emphasis / emphasis.mean()
