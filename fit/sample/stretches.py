"""HMC's iterations between two looks from the host, in XLA or in the native kernels. Both take the same moves."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from fit.runtime.padding import pad
from fit.runtime.target import WIDTH, Target
from fit.sample.hamiltonian import State
from fit.sample.hops import goals, hop
from fit.sample.stiffness import Metric, walked
from fit.sample.transitions import ITERATIONS, MAX_STEPS, Ellipsoids, Moves, Outcome, Plan, by_component, iterate
from fit.stats.mixture import Mixture

CHAINS = WIDTH  # R̂ needs each chain to be long, so more of them would only add work
_HOPS, _WALKS = 2, 2  # for each iteration
_BETWEEN_HOPS = 2  # iterations, where hops and walks are made on the host


class Stretch(NamedTuple):
    run: Callable[[State, np.ndarray, Plan, np.random.Generator], Outcome]  # the array has each mode's log step
    longest: int  # in iterations


def compiled_stretch(target: Target, modes: Mixture, metric: Metric, jumps: Mixture, hops: Mixture | None) -> Stretch:
    """On `target`, with the `metric` of its `modes`, independent proposals from `jumps`, and any modes for `hops`."""
    size, dimension = target.free.size, target.dimension
    constants = Ellipsoids.of(modes, size), by_component(metric.roots, size), Ellipsoids.of(jumps, size)
    kernel = target.kernel(iterate, constants)

    def padded(state: State) -> State:
        return State(pad(state.points, size, axis=1), state.values, pad(state.gradients, size, axis=1))

    def run(state: State, log_step: np.ndarray, plan: Plan, rng: np.random.Generator) -> Outcome:
        count = plan.iterations
        points, momenta, uniform = _draw(jumps, count, rng)
        # Independent proposals do not depend on the chains, so they are all evaluated at once.
        offers = State(points, *target.value_and_gradient(points))
        moves = Moves(pad(momenta, size, axis=1), uniform, padded(offers), offers.values - jumps.log_density(points))
        moves = jax.tree.map(lambda values: pad(values.reshape(count, CHAINS, *values.shape[1:]), ITERATIONS), moves)
        end, values, gradients, log_step, steps, visited, log_ratios = kernel(
            padded(state), by_component(log_step, size), moves, np.array(plan, dtype=float)
        )
        state = State(end[:, :dimension], values, gradients[:, :dimension])
        if metric.walk is not None:
            for _ in range(_WALKS * count):
                state = walked(target, metric.walk, state, rng)
        if hops:
            for _ in range(_HOPS * count):
                state = hop(target, hops, state, rng)
        return Outcome(state, log_step[: len(modes)], steps, visited[:count, :, :dimension].copy(), log_ratios[:count])

    return Stretch(run, _BETWEEN_HOPS if hops or metric.walk is not None else ITERATIONS)


def native_stretch(target: Target, modes: Mixture, metric: Metric, jumps: Mixture, hops: Mixture | None) -> Stretch:
    """As `compiled_stretch`, for a `target` that is native, with the same `modes`, `metric`, `jumps` and `hops`."""
    mixtures = modes.native, metric.roots, jumps.native, hops.native if hops else None
    constants = {"most_steps": MAX_STEPS} | ({"choice": goals(hops)} if hops else {})

    def run(state: State, log_step: np.ndarray, plan: Plan, rng: np.random.Generator) -> Outcome:
        offers, momenta, uniform = _draw(jumps, plan.iterations, rng, 3 * _HOPS if hops else 0)
        moves = {"offers": offers, "momenta": momenta, "uniform": uniform, "log_step": log_step}
        if metric.walk is not None:
            shape = _WALKS, len(offers)
            moves |= {"walk": metric.walk, "walk_sizes": rng.standard_normal(shape), "walk_uniform": rng.random(shape)}
        *end, log_step, steps, visited, log_ratios = target.native.iterate(
            *mixtures, constants | state._asdict() | plan._asdict() | moves
        )
        return Outcome(State(*end), log_step, steps, visited, log_ratios)

    return Stretch(run, 2 * ITERATIONS)


def _draw(jumps: Mixture, iterations: int, rng: np.random.Generator, further: int = 0) -> tuple[np.ndarray, ...]:
    """Independent proposals, momenta and uniform numbers, with a row for each chain in each iteration."""
    points = jumps.sample(rng, iterations * CHAINS)
    return points, rng.standard_normal(points.shape), rng.random((len(points), 4 + further))
