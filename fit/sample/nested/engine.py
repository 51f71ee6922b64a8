"""Nested sampling on the unit cube: BlackJAX's engine, with Metropolis moves that keep all lanes busy.

Slice moves, which are BlackJAX's default, make every lane wait for the slowest.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.ns import base

from fit.stats.importance import Evidence
from fit.stats.mixture import log_sum_exp

LIVE = 512
_LANES = 128  # the points replaced in one iteration
_FEWEST_STEPS, _STEPS_A_DIMENSION = 8, 4
_FEWEST_RUNS, _MOST_RUNS = 4, 16
_WANTED_ERROR = 0.08
_REMAINDER = -2.0  # ln (live evidence / dead evidence) at which a run ends; the live points then count too
_REDRAW_SHARE = 0.3
_IMPOSSIBLE = -1e100


class Integrand(NamedTuple):
    """`function(arguments, cube)` maps JAX points (row, lane) to log likelihoods (lane,)."""

    function: Callable[[Any, jax.Array], jax.Array]
    arguments: Any
    free: np.ndarray  # (row,): those that the function depends on
    blocks: np.ndarray  # (block, row): rows that are worth moving together


class Sample(NamedTuple):
    points: np.ndarray  # (point, row)
    weights: np.ndarray  # the posterior's, summing to one
    evidence: Evidence


def integrate(integrand: Integrand, rng: np.random.Generator) -> Sample:
    """Pools independent runs on `integrand`, all drawn from `rng`, until the error is small or there are too many."""
    walkers = _Walkers(integrand, rng)
    runs = [_run(walkers) for _ in range(_FEWEST_RUNS)]
    while (pooled := pool(runs)).evidence.error > _WANTED_ERROR and len(runs) < _MOST_RUNS:
        runs.append(_run(walkers))
    return pooled


def pool(runs: list[Sample]) -> Sample:
    """Two or more independent `runs` of one integrand as a single sample.

    It takes the mean of Z, not of its logarithm, since a run that finds a rare mode stands for those that did not. Each
    run's own error assumes perfect mixing, so the scatter between runs is quoted where it is larger.
    """
    log_z, errors = np.array([run.evidence for run in runs]).T
    total = float(log_sum_exp(log_z))
    shares = np.exp(log_z - total)
    error = max(math.sqrt(np.mean(errors**2) / len(runs)), np.std(shares, ddof=1) * math.sqrt(len(runs)))
    weights = np.concatenate([share * run.weights for share, run in zip(shares, runs, strict=True)])
    points = np.concatenate([run.points for run in runs])
    return Sample(points, weights, Evidence(total - math.log(len(runs)), float(error)))


class _Walkers:
    """Random numbers are drawn on the host, where they cost no compilation."""

    def __init__(self, integrand: Integrand, rng: np.random.Generator) -> None:
        free, self.rng = integrand.free, rng
        self._iterate = partial(_iterate, integrand.function, jax.device_put(integrand.arguments))
        self._steps = _FEWEST_STEPS + _STEPS_A_DIMENSION * int(free.sum())
        self._jumps = np.zeros((_FEWEST_STEPS + _STEPS_A_DIMENSION * len(free), _LANES, len(free)))
        # A third each: all rows, one block, one row.
        kinds = [free[None], integrand.blocks & free, np.diag(free)]
        chances = np.concatenate([kind.any(axis=1) / max(kind.any(axis=1).sum(), 1) for kind in kinds]) + 1e-12
        self._masks, self._chances = np.concatenate(kinds), chances / chances.sum()

    def begin(self) -> base.NSState:
        """Empty places are the lowest, so walks of length zero from fresh points fill them."""
        rows, empty = self._masks.shape[1], np.full(LIVE, -np.inf)
        state = jax.device_put(base.NSState(base.StateWithLogLikelihood(np.zeros((LIVE, rows)), empty, empty, empty)))
        for points in self.rng.random((LIVE // _LANES, _LANES, rows)):
            state = self._iterate(state, points, empty[:_LANES], np.zeros_like(self._jumps), 1)[0]
        return state

    def advance(self, state: base.NSState) -> tuple[base.NSState, base.StateWithLogLikelihood]:
        """The live points that follow `state`, and those that died. Walks start from some survivors; the rest guide."""
        points, values = np.asarray(state.particles.position), np.asarray(state.particles.loglikelihood)
        starts, guides = np.split(self.rng.permutation(np.argsort(values)[_LANES:]), [_LANES])
        self._jumps[: self._steps] = self._propose(points[guides])
        return jax.block_until_ready(self._iterate(state, points[starts], values[starts], self._jumps, self._steps))

    def _propose(self, guides: np.ndarray) -> np.ndarray:
        """Symmetric on the torus: along the difference of two guides, or afresh, which crosses between modes."""
        rng, shape = self.rng, (self._steps, _LANES)
        move = rng.choice(len(self._masks), shape, p=self._chances)
        scale = 1.7 * np.exp(-4 * rng.random(shape) ** 2) / np.sqrt(np.maximum(self._masks.sum(axis=1), 2))[move]
        first, second = rng.integers(len(guides), size=(2, *shape))
        jumps = scale[:, :, None] * (guides[first] - guides[second])
        afresh = (move > 0) & (rng.random(shape) < _REDRAW_SHARE)
        jumps[afresh] = rng.random((afresh.sum(), guides.shape[1]))
        return jumps * self._masks[move]


def _run(walkers: _Walkers) -> Sample:
    state, points, log_weights, dead_total = walkers.begin(), [], [], -np.inf
    # A point stands for an equal share of the volume that was live when it died, which leaves Z unbiased.
    log_share = -math.log(LIVE)
    while log_sum_exp(live := np.asarray(state.particles.loglikelihood) + log_share) > dead_total + _REMAINDER:
        state, dead = walkers.advance(state)
        points.append(dead.position)
        log_weights.append(np.asarray(dead.loglikelihood) + log_share)
        dead_total = np.logaddexp(dead_total, log_sum_exp(log_weights[-1]))
        log_share += math.log1p(-_LANES / LIVE)

    total = float(np.logaddexp(dead_total, log_sum_exp(live)))
    weights = [np.exp(values - total) for values in (*log_weights, live)]
    evidence = Evidence(total, _sampling_error(weights))
    return Sample(np.concatenate([*points, state.particles.position]), np.concatenate(weights), evidence)


def _sampling_error(weights: list[np.ndarray]) -> float:
    """At each iteration, a dying point is worth its weight and the survivors share all that comes later."""
    variance, later = 0.0, 0.0
    for dying in reversed(weights):
        survivors = LIVE - len(dying)
        variance += LIVE * np.var(np.concatenate([dying, np.full(survivors, later / max(survivors, 1))]))
        later += dying.sum()
    return math.sqrt(variance)


@partial(jax.jit, static_argnums=0)
def _iterate(
    function: Callable,
    arguments: Any,
    state: base.NSState,
    starts: jax.Array,
    values: jax.Array,
    jumps: jax.Array,
    steps: jax.Array,
) -> tuple[base.NSState, base.StateWithLogLikelihood]:
    """Replaces the lowest points by the ends of walks that take each jump that lands above them."""

    def propose(n: jax.Array | int, cube: jax.Array) -> jax.Array:
        moved = cube + jumps[n].T
        return moved - jnp.floor(moved)

    def walk(_key: jax.Array, _state: base.NSState, threshold: jax.Array) -> tuple[base.StateWithLogLikelihood, None]:
        # The proposal is carried into the next step, or XLA would work it out afresh for each use.
        def step(n: jax.Array, walkers: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
            cube, value, proposal = walkers
            proposed = function(arguments, proposal)
            proposed = jnp.where(jnp.isfinite(proposed), proposed, _IMPOSSIBLE)
            cube = jnp.where(proposed > threshold, proposal, cube)
            return cube, jnp.where(proposed > threshold, proposed, value), propose(n + 1, cube)

        cube, value, _ = jax.lax.fori_loop(0, steps, step, (starts.T, values, propose(0, starts.T)))
        return base.StateWithLogLikelihood(cube.T, jnp.zeros(_LANES), value, jnp.full(_LANES, threshold)), None

    state, info = base.build_kernel(partial(base.delete_fn, num_delete=_LANES), walk)(jax.random.key(0), state)
    return state, info.particles
