"""Hamiltonian Monte Carlo with chains in lockstep, a metric for each mode, and jumps between modes.

Each iteration draws a mode label for every chain given its position, follows a leapfrog path under
that mode's metric, and corrects with the Metropolis rule for position and label together. An
independent proposal from a mixture fitted during warm-up follows, which is what weighs modes correctly.
Walks along a stiff direction and hops between modes come last.
"""

import logging
import math
from dataclasses import dataclass, field

import numpy as np

from fit.runtime.target import Target
from fit.sample.base import MAX_RHAT, MIN_ESS, Problem, Samples
from fit.sample.hamiltonian import State
from fit.sample.stiffness import Metric, fit_metric
from fit.sample.stretches import CHAINS, compiled_stretch, native_stretch
from fit.sample.transitions import Plan
from fit.stats.convergence import rhat_and_ess
from fit.stats.mixture import Mixture

MAX_DIVERGENT_SHARE = 0.03
_DIVERGENT_ENERGY = 1000.0
_SAME_MODE = 4.0  # standard deviations
_FIRST_BLOCK = 200
_NEARLY, _GRACE = 1.02, 1.5  # below this R̂, the budget is so much larger
_THOROUGH = 3.0  # multiplies the budget: correlated noise costs more a step, and needs no fewer of them
_THOROUGH_IF_NATIVE = 8.0  # where a step takes a tenth of the time
_COSTLY = 12
_OVERHEAD = 3  # of an iteration beyond its leapfrog steps, in evaluations

logger = logging.getLogger(__name__)


@dataclass
class _Tuning:
    modes: Mixture
    metric: Metric
    jumps: Mixture
    log_step: np.ndarray  # (mode,)
    hops: Mixture | None  # the modes as they were found, if chains are to hop between them
    acceptance: float  # aimed at
    duration: float = 2.2  # of the longest paths; a quarter turn, π/2, decorrelates a Gaussian


@dataclass
class _Chains:
    state: State
    work: int = 0  # evaluations of each chain
    pace: float = 0.0  # and of its latest iterations


@dataclass
class _History:
    blocks: list[np.ndarray] = field(default_factory=list)  # each (iteration, chain, dimension)
    acceptance: float = 0.0  # summed over iterations
    divergences: int = 0

    def __len__(self) -> int:
        return sum(map(len, self.blocks))

    def draws(self, most: int) -> np.ndarray:
        """(chain, draw, dimension), thinned evenly to fewer than twice `most` draws."""
        return np.concatenate(self.blocks)[:: max(len(self) // most, 1)].swapaxes(0, 1).copy()


def sample(problem: Problem, rng: np.random.Generator) -> Samples:
    """Runs chains on `problem`, with moves from `rng`, until they converge or the budget cannot get them there."""
    target = problem.target
    effort = problem.effort * ((_THOROUGH_IF_NATIVE if target.native else _THOROUGH) if problem.thorough else 1.0)
    budget = effort * max(500_000 / (1 + 0.5 * target.cost), 10_000)
    tuning, chains = _warm_up(problem, rng)
    block, least = _FIRST_BLOCK, math.ceil(problem.draws / CHAINS)
    history = _run(target, tuning, chains, max(block, least), rng)
    while True:
        draws = history.draws(max(400, least))
        monitored = problem.monitor(draws.reshape(-1, target.dimension)).reshape(CHAINS, draws.shape[1], -1)
        rhats, sizes = rhat_and_ess(monitored)
        rhat, ess, done = float(rhats.max()), float(sizes.min()), len(history)
        divergent = history.divergences / (done * CHAINS) > MAX_DIVERGENT_SHARE
        logger.info("sampling: R-hat is %.3f after %d iterations", rhat, done)
        nearly = rhat < _NEARLY and not divergent  # to stop now would waste all the work so far
        affordable = int((budget * (_GRACE if nearly else 1) - chains.work) / chains.pace)
        if (rhat <= MAX_RHAT and ess >= MIN_ESS and not divergent) or affordable < done // 3:
            return _conclude(draws, history, chains, rhat, ess)
        # R̂ − 1 falls about as the inverse of the length.
        needed = done * max((rhat - 1) / (0.8 * (MAX_RHAT - 1)) - 1, 0.25)
        if (divergent or needed > 2 * done) and affordable > 6 * block and block < 8 * _FIRST_BLOCK:
            block *= 2
            tuning.duration *= 1.0 if _follows_gradients(problem) else 1.5
            _adapt(problem, tuning, chains, history, rng, refine=True)
            _run(target, tuning, chains, 30, rng, adapt=True, cautious=divergent)
            history = _run(target, tuning, chains, max(block, least), rng)
        elif needed > 3 * affordable and rhat > 1.03:
            return _conclude(draws, history, chains, rhat, ess)
        else:
            _run(target, tuning, chains, int(min(needed, done / 2, affordable)), rng, history=history)


def pilot(problem: Problem, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Points (point, dimension) of `problem` from one short run, with moves from `rng`, and their effective number."""
    points = _run(problem.target, *_warm_up(problem, rng), _FIRST_BLOCK, rng).draws(_FIRST_BLOCK)
    flat = points.reshape(-1, problem.target.dimension)
    return flat, float(rhat_and_ess(problem.monitor(flat).reshape(*points.shape[:2], -1))[1].min())


def _warm_up(problem: Problem, rng: np.random.Generator) -> tuple[_Tuning, _Chains]:
    target, modes = problem.target, problem.modes.merged(_SAME_MODE)
    chains = _start(target, problem.modes, rng)
    hops = modes if len(modes) > 1 and _hops_are_cheap(target) else None
    log_step = np.full(len(modes), math.log(0.9 * target.dimension**-0.25))
    tuning = _Tuning(modes, Metric(modes.roots), problem.modes, log_step, hops, problem.acceptance)
    for iterations in (25, 60):
        _adapt(problem, tuning, chains, _run(target, tuning, chains, iterations, rng, adapt=True), rng)
    _run(target, tuning, chains, 20, rng, adapt=True)
    return tuning, chains


def _hops_are_cheap(target: Target) -> bool:
    """Whether a return to the host after two iterations is lost in the work of `target`, or is not needed."""
    return bool(target.native) or target.cost >= _COSTLY


def _follows_gradients(problem: Problem) -> bool:
    """Whether the metric does. Its walks cost what hops do."""
    return problem.rugged and _hops_are_cheap(problem.target)


def _start(target: Target, modes: Mixture, rng: np.random.Generator) -> _Chains:
    """Distinct points, drawn from the modes by importance."""
    points = modes.sample(rng, 24 * CHAINS)
    values, gradients = target.value_and_gradient(points)
    chosen = np.argsort(modes.log_density(points) - values - rng.gumbel(size=len(points)))[:CHAINS]
    return _Chains(State(points[chosen], values[chosen], gradients[chosen]))


def _run(
    target: Target,
    tuning: _Tuning,
    chains: _Chains,
    iterations: int,
    rng: np.random.Generator,
    *,
    adapt: bool = False,
    cautious: bool = False,
    history: _History | None = None,
) -> _History:
    history = _History() if history is None else history
    stretch_of = native_stretch if target.native else compiled_stretch
    stretch = stretch_of(target, tuning.modes, tuning.metric, tuning.jumps, tuning.hops)
    acceptance = (1 + tuning.acceptance) / 2 if cautious else tuning.acceptance
    for done in range(0, iterations, stretch.longest):
        count = min(stretch.longest, iterations - done)
        logger.info("%s: iteration %d of %d", "warming up" if adapt else "sampling", done, iterations)
        plan = Plan(count, done, adapt, acceptance, tuning.duration, int(tuning.modes.weights.argmax()))
        chains.state, tuning.log_step, steps, points, log_ratios = stretch.run(chains.state, tuning.log_step, plan, rng)
        history.blocks.append(np.asarray(points))
        history.acceptance += float(np.exp(np.minimum(log_ratios, 0.0)).sum()) / CHAINS
        history.divergences += int((log_ratios < -_DIVERGENT_ENERGY).sum())
        chains.work, chains.pace = chains.work + int(steps) + _OVERHEAD * count, int(steps) / count + _OVERHEAD
    return history


def _adapt(
    problem: Problem,
    tuning: _Tuning,
    chains: _Chains,
    history: _History,
    rng: np.random.Generator,
    refine: bool = False,
) -> None:
    draws = history.draws(200)
    stuck = _stuck(draws)
    if not stuck.all():
        donors = np.where(stuck, rng.choice(np.flatnonzero(~stuck), CHAINS), np.arange(CHAINS))
        chains.state = State(*(values[donors] for values in chains.state))
        draws = draws[~stuck]
    points = draws[:, draws.shape[1] // 5 :].reshape(-1, draws.shape[2])
    weights, worth = np.ones(len(points)), len(points) / 3
    tuning.modes = tuning.modes.refit(points, weights, worth)
    tuning.jumps = tuning.jumps.refit(points, weights, worth)
    for _ in range(2 * refine):
        tuning.jumps = tuning.jumps.split(points, most=16)
        for _ in range(4):
            tuning.jumps = tuning.jumps.refit(points, weights, worth)
    if refine and (problem.thorough or _hops_are_cheap(problem.target)):
        _adopt_new_modes(tuning)
    follows = _follows_gradients(problem)
    tuning.metric = fit_metric(problem.target, tuning.modes, points) if follows else Metric(tuning.modes.roots)


def _adopt_new_modes(tuning: _Tuning) -> None:
    """Those that the chains found. Hopping between them doubles the time of a cheap fit."""
    if len(apart := tuning.jumps.merged(_SAME_MODE)) > len(tuning.modes):
        tuning.log_step = tuning.log_step[tuning.modes.log_parts(apart.means).argmax(axis=0)]
        tuning.modes = tuning.hops = apart


def _stuck(draws: np.ndarray) -> np.ndarray:
    """Chains that have hardly moved."""
    return (np.diff(draws[:, :, 0], axis=1) != 0).mean(axis=1) < 0.05


def _conclude(draws: np.ndarray, history: _History, chains: _Chains, rhat: float, ess: float) -> Samples:
    stuck, transitions = _stuck(draws), len(history) * CHAINS
    faults = tuple(
        text
        for applies, text in (
            (stuck.any(), f"{stuck.sum()} of {CHAINS} chains were stuck"),
            (history.divergences > MAX_DIVERGENT_SHARE * transitions, f"{history.divergences} paths diverged"),
        )
        if applies
    )
    diagnostics = {
        "acceptance": history.acceptance / len(history),
        "divergences": history.divergences,
        "stuck_chains": int(stuck.sum()),
        "evaluations": chains.work * CHAINS,
    }
    return Samples(draws if stuck.all() else draws[~stuck], ess, rhat, faults, diagnostics)
