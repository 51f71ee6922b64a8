"""The seam between a fit and its sampler."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from fit.runtime.target import Target
from fit.stats.mixture import Mixture

MAX_RHAT = 1.01
MIN_ESS = 400.0
_SUMMARISED_DRAWS = 4096


def _unchanged(points: np.ndarray) -> np.ndarray:
    return points


@dataclass(frozen=True)
class Problem:
    """Functions here take points (points, dimension)."""

    target: Target
    modes: Mixture  # where the probability lies, by falling weight; weights and widths are rough
    # The log density under the exact forward model, for samplers that correct their draws. None: the target's own.
    exact_log_density: Callable[[np.ndarray], np.ndarray] | None = None
    # The quantities that must converge, (points, quantities): those reported, rather than raw coordinates.
    monitor: Callable[[np.ndarray], np.ndarray] = _unchanged
    draws: int = 1024  # the fewest to return
    # Whether to spend more on a posterior that mixes slowly, and to follow chains into modes that the search missed.
    thorough: bool = False
    effort: float = 1.0  # multiplies HMC's budget
    acceptance: float = 0.8  # that HMC aims at. Where the tails are much stiffer than the core, it needs shorter steps
    rugged: bool = False  # whether HMC should look for stiff directions, where it would otherwise lengthen its paths


@dataclass(frozen=True)
class Samples:
    points: np.ndarray  # (chain, draw, dimension), equally weighted, all from after adaptation
    ess: float  # the smallest over the monitored quantities
    rhat: float | None  # the largest; None where draws do not come from chains
    faults: tuple[str, ...] = ()  # reasons besides those two figures to distrust the draws, in a few plain words
    # Any of: acceptance, divergences, stuck_chains, flow_acceptance, elbo, elbo_err, khat, ln_z, ln_z_err, evaluations.
    diagnostics: dict[str, float] = field(default_factory=dict)

    @property
    def doubt(self) -> str | None:
        return describe_doubt(self.ess, self.rhat, self.faults)


def describe_doubt(ess: float, rhat: float | None, faults: tuple[str, ...]) -> str | None:
    """Why draws cannot be trusted, given their `ess`, `rhat` and other `faults` as in `Samples`; None if they can."""
    doubts = [] if rhat is None or rhat <= MAX_RHAT else [f"R-hat is {rhat:.3f}"]
    doubts += [] if ess >= MIN_ESS else [f"the effective sample size is {ess:.0f}"]
    return " and ".join([*doubts, *faults]) or None


def draws_to_summarise(kept: int) -> int:
    """How many to ask of a sampler, if so many are to be `kept`. The tables gain from more than the default."""
    return max(kept, min(2 * kept, _SUMMARISED_DRAWS))


class Sampler(Protocol):
    """Work is bounded by counts and never by the clock, so that a seed decides the result."""

    def __call__(self, problem: Problem, rng: np.random.Generator) -> Samples: ...
