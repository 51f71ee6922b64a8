"""Tempered sequential Monte Carlo from a dense sample of the prior.

A state is a column of unit-cube coordinates, then standard normal ones. The target is the product of
those base densities and a weight. The first three coordinates shape the orbit. They move by Gauss–Newton
proposals, so each tooth of a comb is explored at its own scale and angle, however thin it is.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from fit.stats.convergence import tied_ranks
from fit.stats.importance import Evidence
from fit.stats.mixture import log_sum_exp

_PRIOR_DRAWS = 12  # for each particle
_SCREENED_DRAWS = 512  # likewise, when those are too few
_UNSCREENED_SHARE = 0.25  # of the draws that pass the screen, whatever their score
_MAX_STAGES = 80
_KEPT_SHARE = 0.7  # of the effective sample, at each stage
_LOCAL_SHARE = 0.7  # of the moves; the others redraw one coordinate


class Weight(NamedTuple):
    """With particles on the last axis. The slope and curvature only guide proposals, and may be rough."""

    log: np.ndarray
    slope: np.ndarray  # (3,)
    curvature: np.ndarray  # (3, 3)
    reach: np.ndarray  # (3,): the longest step worth taking

    def take(self, index: np.ndarray) -> "Weight":
        """That of the particles at `index` (particle,), which may repeat."""
        return Weight(*(values[..., index] for values in self))


class Weighting(Protocol):
    cube: int
    normal: int

    def log_weight(self, states: np.ndarray) -> np.ndarray:
        """(particle,), for `states` (coordinate, particle): the `log` of `weight`, without what guides proposals."""

    def weight(self, states: np.ndarray) -> Weight:
        """At `states` (coordinate, particle), with its slope and curvature in the first three coordinates."""

    def noise(self, states: np.ndarray) -> np.ndarray:
        """A cheap scale (particle,) at `states` (coordinate, particle).

        The width of a peak in the first three coordinates is proportional to it.
        """


class Population(NamedTuple):
    states: np.ndarray  # (coordinate, particle), equally weighted
    ancestors: np.ndarray  # (particle,): the prior draw, or the screen's family of them, that each descends from
    evidence: Evidence
    prior_draws: int

    def effective_size(self, values: np.ndarray) -> float:
        """Of the mean rank of `values` (particle,), from the scatter between families (Chan & Lai 2013)."""
        ranks = tied_ranks(values)
        ranks -= ranks.mean()
        families = np.bincount(self.ancestors)
        # With few families left, their scatter says little.
        cap = min(len(values), 60 * len(values) ** 2 / float(families @ families))
        scatter = float((np.bincount(self.ancestors, ranks) ** 2).sum())
        return float(min(len(values) * float(ranks @ ranks) / scatter, cap) if scatter > 0 else cap)


class Screened(NamedTuple):
    """Very many draws of the unit cube, with a rough log weight for each."""

    scores: np.ndarray  # (draw,)
    select: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # indices to their coordinates and their families


Screen = Callable[[int, np.random.Generator], Screened]


class _Start(NamedTuple):
    states: np.ndarray
    ancestors: np.ndarray
    values: np.ndarray  # the log weights
    log_ratios: np.ndarray | float  # of the base density to that of the states
    step: float  # the first power
    families: int


def temper(
    target: Weighting, particles: int, sweeps: int, rng: np.random.Generator, screen: Screen | None = None
) -> Population:
    """Carries draws of the prior to the posterior, by raising the weight's power to one in stages.

    Args:
        target: The weight, and the numbers of coordinates of each kind.
        particles: The size of the population.
        sweeps: The moves of each particle at each stage. The last stage has twice as many, or half if it is the only
            one.
        rng: For the prior draws, the resampling and the moves.
        screen: Scores far more prior draws roughly, for when the plain ones cannot reach the posterior in one stage.
    """
    start, draws = _plain_start(target, particles, rng), _PRIOR_DRAWS * particles
    if start.step < 1 and screen is not None:
        draws = _SCREENED_DRAWS * particles
        start = _screened_start(target, screen(draws, rng), particles, rng)
    states, ancestors, values, log_ratios, step, families = start
    power, log_z, weight = 0.0, 0.0, None
    for stage in range(_MAX_STAGES):
        if stage:
            last = stage == _MAX_STAGES - 1
            step, log_ratios = 1 - power if last else _largest_step(values, 1 - power, particles * _KEPT_SHARE), 0.0
        total = float(log_sum_exp(step * values + log_ratios))
        log_z += total - math.log(len(values))
        # Resampling systematically in order of frequency keeps each mode's share as it is.
        order = np.argsort(states[0])
        cumulative = np.cumsum(np.exp(step * values + log_ratios - total)[order])
        chosen = order[_systematic(cumulative, particles, rng)]
        states, ancestors = states[:, chosen], ancestors[chosen]
        weight = target.weight(states) if weight is None else weight.take(chosen)
        power += step
        done = power > 1 - 1e-12
        for _ in range(sweeps if not done else 2 * sweeps if stage else sweeps // 2):
            states, weight = _move(target, power, states, weight, rng)
        values = weight.log
        if done:
            break
    shares = np.bincount(ancestors) / particles
    error = math.sqrt(max(float(shares @ shares) - 1 / families, 0.0))
    return Population(states, ancestors, Evidence(log_z, error), draws)


def _plain_start(target: Weighting, particles: int, rng: np.random.Generator) -> _Start:
    count = _PRIOR_DRAWS * particles
    cube = rng.random((target.cube, count))
    cube[0] = (np.arange(count) + cube[0]) / count
    states, values = _completed(target, cube, particles, rng)
    return _Start(states, np.arange(count), values, 0.0, _largest_step(values, 1.0, particles), count)


def _screened_start(target: Weighting, screened: Screened, particles: int, rng: np.random.Generator) -> _Start:
    scores, count = screened.scores, _PRIOR_DRAWS * particles // 2
    rough = _largest_step(scores[::17].astype(float), 1.0, 2 * particles / 17)
    odds = np.exp(scores.dtype.type(rough) * (scores - scores.max()))
    odds = odds * ((1 - _UNSCREENED_SHARE) / odds.mean()) + _UNSCREENED_SHARE
    cumulative = np.cumsum(odds, dtype=float)
    chosen = _systematic(cumulative, count, rng)
    cube, families = screened.select(chosen)
    states, values = _completed(target, cube, particles, rng)
    log_ratios = np.log(cumulative[-1] / len(odds) / odds[chosen])
    # The draws suit a power near the rough one, and neither a much higher nor a much lower one.
    steps = np.minimum(rough * 2 ** np.arange(1, -4, -0.5), 1.0)
    sizes = np.array([_effective_count(step * values + log_ratios) for step in steps])
    step = steps[np.minimum(sizes, particles).argmax()]
    return _Start(states, families, values, log_ratios, step, families.max() + 1)


def _completed(
    target: Weighting, cube: np.ndarray, particles: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Whole states, and their log weights."""
    states = np.vstack([cube, rng.standard_normal((target.normal, cube.shape[1]))])
    parts = np.split(states, cube.shape[1] // particles, axis=1)
    return states, np.concatenate([target.log_weight(part) for part in parts])


def _systematic(cumulative: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return np.searchsorted(cumulative, (np.arange(count) + rng.random()) / count * cumulative[-1])


def _effective_count(log_weights: np.ndarray) -> float:
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.sum() ** 2 / (weights @ weights))


def _largest_step(values: np.ndarray, left: float, wanted: float) -> float:
    """That leaves an effective sample size of `wanted`."""
    if _effective_count(left * values) >= wanted:
        return left
    low, high = math.log(left) - 30, math.log(left)
    for _ in range(11):
        middle = (low + high) / 2
        low, high = (middle, high) if _effective_count(math.exp(middle) * values) >= wanted else (low, middle)
    return math.exp(low)


def _move(
    target: Weighting, power: float, old: np.ndarray, weight: Weight, rng: np.random.Generator
) -> tuple[np.ndarray, Weight]:
    """One Metropolis–Hastings step for every particle."""
    cube, count = target.cube, old.shape[1]
    local, new = rng.random(count) < _LOCAL_SHARE, old.copy()
    angle = 1.5 * rng.random(count) ** 2
    new[cube:] = np.cos(angle) * old[cube:] + np.sin(angle) * rng.standard_normal(old[cube:].shape)

    # A walk in log odds for the jitters and their like; the orbit then follows the peak as it narrows or widens.
    stretch = np.exp(np.exp(-2.5 * rng.random(count)) * rng.standard_normal((cube - 3, count)))
    norm = 1 + old[3:cube] * (stretch - 1)
    new[3:cube] *= stretch / norm
    widening = target.noise(new) / target.noise(old)
    memory = 1 - rng.random(count) ** 2
    fresh = np.sqrt(1 - memory**2) + 1e-9
    root, to_peak = _local_gaussian(weight, power, widening)
    noise = rng.standard_normal((3, count))
    step = (1 - memory * widening) * to_peak + fresh * _solve_transposed(root, noise)
    new[:3] += step

    redrawn = np.arange(cube)[:, None] == np.maximum(rng.integers(-2, cube, count), 0)  # most often the frequency
    new[:cube] = np.where(local, new[:cube] % 1, np.where(redrawn, rng.random(count), old[:cube]))
    proposed = target.weight(new)
    root_back, back_to_peak = _local_gaussian(proposed, power, 1 / widening)
    noise_back = np.einsum("jin,jn->in", root_back, step + (1 - memory / widening) * back_to_peak) / fresh
    scales = np.einsum("iin->in", root_back) / np.einsum("iin->in", root)
    hastings = 0.5 * (noise**2 - noise_back**2).sum(axis=0) + np.log(
        scales.prod(axis=0) * (stretch / norm**2).prod(axis=0)
    )
    accept = power * (proposed.log - weight.log) + np.where(local, hastings, 0.0) > -rng.standard_exponential(count)
    return np.where(accept, new, old), Weight(*(np.where(accept, *pair) for pair in zip(proposed, weight, strict=True)))


def _local_gaussian(weight: Weight, power: float, widening: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Cholesky factor (3, 3, particle) of the precision once widened, and the step (3, particle) to the peak."""
    scale = power / widening**2
    root, white = np.zeros_like(weight.curvature), weight.slope * scale
    # Written out, since LAPACK spends far longer on each call than on a 3 × 3 matrix.
    for i in range(3):
        for j in range(i + 1):
            rest = weight.curvature[i, j] * scale - sum(root[i, k] * root[j, k] for k in range(j))
            root[i, j] = rest / root[j, j] if j < i else np.sqrt(np.maximum(rest, 0) + weight.reach[i] ** -2)
        white[i] = (white[i] - sum(root[i, k] * white[k] for k in range(i))) / root[i, i]
    return root, _solve_transposed(root, np.clip(white, -3, 3))


def _solve_transposed(root: np.ndarray, values: np.ndarray) -> np.ndarray:
    solved = np.empty_like(values)
    for i in (2, 1, 0):
        solved[i] = (values[i] - sum(root[k, i] * solved[k] for k in range(i + 1, 3))) / root[i, i]
    return solved
