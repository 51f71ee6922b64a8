"""flowMC (Gabrié et al. 2022): parallel MALA chains, and a flow trained on their history that proposes jumps."""

from dataclasses import dataclass

import numpy as np

from fit.runtime.arrays import Array
from fit.runtime.target import LANES, Target
from fit.sample.adaptation import flattened, refitted
from fit.sample.base import MAX_RHAT, Problem, Samples
from fit.sample.flows.blocks import BLOCK
from fit.sample.hamiltonian import State, transition
from fit.sample.jumps import Jumps, draw_labels
from fit.stats.convergence import rhat_and_ess
from fit.stats.mixture import Mixture, log_sum_exp

# A sweep gives each chain some MALA steps, then some flow proposals, and yields one draw.
_LOCAL_STEPS, _JUMPS = 3, 4
_SWEEPS_A_BLOCK = BLOCK // (_JUMPS * LANES)
_SETTLING_WALKS = 16
_LOCAL_ACCEPTANCE = 0.574  # optimal for MALA (Roberts & Rosenthal 1998)
_FIRST_ATTEMPT = 128
_MOST_SWEEPS = 3000  # for the cheapest targets
_FEWEST_SWEEPS = 400  # allowed however costly the target
_LANE = np.arange(LANES)


@dataclass(frozen=True)
class _Run:
    points: np.ndarray  # (chain, sweep, dimension)
    values: np.ndarray  # (chain, sweep): the log density
    local: np.ndarray  # (chain, sweep): the share of MALA steps accepted
    jumped: np.ndarray  # (chain, sweep): the share of flow proposals accepted

    def __len__(self) -> int:
        return self.points.shape[1]

    def __add__(self, later: "_Run") -> "_Run":
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return _Run(*(np.concatenate(pair, axis=1) for pair in pairs))


class _Chains:
    def __init__(self, target: Target, modes: Mixture, rng: np.random.Generator) -> None:
        """Every mode gets chains, which settle into it by MALA alone before they may leave."""
        self.target, self.rng = target, rng
        homes = np.r_[np.arange(len(modes)), rng.choice(len(modes), LANES, p=modes.weights)][:LANES]
        points = modes.means[rng.permutation(homes)]
        self.state = State(points, *target.value_and_gradient(points))
        self.log_steps = np.full(len(modes), -np.log(target.dimension) / 6)
        for _ in range(_SETTLING_WALKS):
            self._walk(modes, adaptation=1.0)

    def run(self, jumps: Jumps, sweeps: int, adaptation: float = 0.0) -> _Run:
        """Advances by `sweeps` sweeps, rounded up to whole blocks, with global proposals from `jumps`.

        `adaptation` is the rate at which MALA's step sizes are tuned. Draws that are to be kept need zero.
        """
        rows = []
        self.log_steps = np.pad(self.log_steps, (0, len(jumps.modes) - len(self.log_steps)), "median")
        for _ in range(-(-sweeps // _SWEEPS_A_BLOCK)):
            # Proposals do not depend on the chains, so a block of them is drawn and evaluated at once.
            points, log_q = jumps.propose(self.rng, BLOCK)
            values, gradients = self.target.value_and_gradient(points)
            for offers in np.arange(BLOCK).reshape(_SWEEPS_A_BLOCK, _JUMPS, LANES):
                parts, local = self._walk(jumps.modes, adaptation)
                held = log_sum_exp(parts, axis=0) + jumps.log_gain(
                    np.asarray(self.state.points), draw_labels(parts, self.rng)
                )
                log_weights, taken, jumped = self.state.values - held, np.full(LANES, -1), np.zeros(LANES)
                for offer in offers:
                    offered = values[offer] - log_q[offer]
                    accept = offered + self.rng.standard_exponential(LANES) > log_weights
                    log_weights, taken = np.where(accept, offered, log_weights), np.where(accept, offer, taken)
                    jumped += accept / _JUMPS
                self.state = self.state.moved(taken >= 0, State(points[taken], values[taken], gradients[taken]))
                rows.append((self.state.points, self.state.values, local, jumped))
        return _Run(*(np.stack(column, axis=1) for column in zip(*rows, strict=True)))

    def _walk(self, modes: Mixture, adaptation: float) -> tuple[np.ndarray, np.ndarray]:
        """MALA in the metric of a mode drawn from r(k|x). Returns the mixture's parts at the end, and acceptance."""
        parts, accepted = modes.log_parts(self.state.points), np.zeros(LANES)
        labels = draw_labels(parts, self.rng)
        # The occasional short step gets a chain out of a narrow neck.
        sizes = np.exp(self.log_steps[labels] - 0.5 * self.rng.standard_exponential(LANES))
        strides, offered = sizes[:, None, None] * modes.roots[labels], parts.copy()

        def label_gain(points: Array) -> Array:
            offered[:] = modes.log_parts(points)
            return _log_share(offered, labels) - _log_share(parts, labels)

        for momenta in self.rng.standard_normal((_LOCAL_STEPS, *self.state.points.shape)):
            test = -self.rng.standard_exponential(LANES)
            self.state, _, accept = transition(self.target.leapfrog, self.state, momenta, strides, 1, test, label_gain)
            parts, accepted = np.where(accept, offered, parts), accepted + np.asarray(accept) / _LOCAL_STEPS
        if adaptation:
            surplus = np.bincount(labels, accepted - _LOCAL_ACCEPTANCE, len(modes))
            self.log_steps += adaptation * surplus / np.maximum(np.bincount(labels, minlength=len(modes)), 2)
        return parts, accepted


def sample(problem: Problem, rng: np.random.Generator) -> Samples:
    """Runs chains on `problem`, with moves from `rng`, retraining the flow until they converge or the budget ends."""
    target, modes = problem.target, flattened(problem.modes)
    budget = max(_MOST_SWEEPS / (1 + target.cost / 15), _FEWEST_SWEEPS)
    chains = _Chains(target, modes, rng)
    for sweeps in (24, 96):
        history = chains.run(Jumps.untrained(modes, rng), sweeps, adaptation=0.3)
        modes = refitted(modes, history.points, history.values, rng)

    # An attempt that mixes badly becomes training data for a longer one. Nothing adapts during an attempt.
    sweeps = max(_FIRST_ATTEMPT, -(-problem.draws // LANES))
    while True:
        jumps = Jumps.untrained(modes, rng).trained(history.points, min(len(history) // 16, 24), rng)
        chains.run(jumps, 2 * _SWEEPS_A_BLOCK, adaptation=0.3)
        kept = chains.run(jumps, sweeps)
        samples = _judged(kept, problem)
        while samples.doubt and len(kept) < budget and (budget < 4 * sweeps or _within_reach(samples, kept, sweeps)):
            kept += chains.run(jumps, int(min(len(kept) / 2, budget - len(kept) + 1)))
            samples = _judged(kept, problem)
        budget -= len(kept)
        if not samples.doubt or budget < sweeps:
            return samples
        history, sweeps = history + kept, int(min(2 * sweeps, budget))
        modes = refitted(modes, history.points, history.values, rng)


def _within_reach(samples: Samples, kept: _Run, sweeps: int) -> bool:
    """Whether three times the attempt's first length should do. R̂ − 1 falls as one over the length."""
    return max(((samples.rhat or 1.0) - 1) / (MAX_RHAT - 1), 1.0) * len(kept) < 3 * sweeps


def _judged(run: _Run, problem: Problem) -> Samples:
    monitored = problem.monitor(run.points.reshape(LANES * len(run), -1))
    rhats, sizes = rhat_and_ess(monitored.reshape(LANES, len(run), -1))
    rhat, ess = float(rhats.max(initial=1.0)), float(sizes.min(initial=LANES * len(run)))
    stuck = _stuck_chains(run)
    faults = (f"{stuck} of {LANES} chains are stuck",) if stuck else ()
    rates = {"acceptance": float(run.local.mean()), "flow_acceptance": float(run.jumped.mean())}
    return Samples(run.points, ess, rhat, faults, rates | {"stuck_chains": stuck})


def _stuck_chains(run: _Run) -> int:
    """Those that hardly move, or that never jump although the others often do."""
    frozen = (run.local + run.jumped > 0).mean(axis=1) < 0.1
    jumps = run.jumped.sum(axis=1) * _JUMPS
    return int(np.sum(frozen | ((jumps == 0) & (np.median(jumps) >= 20))))


def _log_share(parts: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return parts[labels, _LANE] - log_sum_exp(parts, axis=0)
