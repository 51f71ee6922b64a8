"""From a solution to draws: by the chosen sampler where its modes hold the posterior, and otherwise from the prior."""

import logging
import time
from dataclasses import dataclass, field, replace

import numpy as np

from emulate import EXACT
from fit.astrometry.model import Completed, SkyModel
from fit.astrometry.posterior import complete_on_host
from fit.astrometry.search import Solution, exceeds
from fit.astrometry.tempering import SkyProposal, draw_tempered
from fit.model.parameters import Parameters
from fit.sample import get_sampler
from fit.sample.base import MIN_ESS, Problem, describe_doubt, draws_to_summarise
from fit.stats.importance import Evidence

_EFFORT = 0.15  # chains that need more are on a ridge, which the other route is made for
_SLACK = 0.3  # in ln Z: tempering errs by more than it says

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SkyDraws:
    model: SkyModel
    parameters: Parameters  # chain after chain
    log_weight: np.ndarray  # of each, as it was sampled
    chains: int
    route: str
    sampler: str
    evidence: Evidence
    ess: float
    rhat: float | None = None
    faults: tuple[str, ...] = ()
    diagnostics: dict[str, float] = field(default_factory=dict)

    @property
    def doubt(self) -> str | None:
        return describe_doubt(self.ess, self.rhat, self.faults)

    def checked(self) -> tuple[Completed, np.ndarray]:
        """What the exact model makes of them; and the log density that was sampled, less the exact one."""
        exact = complete_on_host(self.model.exact(), self.parameters)
        return exact, np.asarray(self.log_weight - exact.log_weight)


def draw(solution: Solution, rng: np.random.Generator, tempered: SkyDraws | None = None) -> SkyDraws:
    """Of `solution`, from `rng`. Where one route fails the other is tried; its draws may be at hand as `tempered`."""
    if not solution.posterior.key.planets:
        return _by_sampler(solution, 1.0, rng)
    if not solution.diffuse and not (sampled := _by_sampler(solution, _EFFORT, rng)).doubt:
        return sampled
    tempered = tempered or from_the_prior(solution.proposal(), MIN_ESS, rng)
    if exceeds(solution.in_modes._replace(log_z=solution.in_modes.log_z - _SLACK), tempered.evidence):
        tempered = replace(tempered, faults=("the prior's draws missed a narrow peak",))
    if not tempered.doubt:
        return tempered
    if not tempered.faults:
        solution = _refitted(solution, tempered)
    sampled = _by_sampler(solution, 1.0, rng)
    return sampled if not sampled.doubt or tempered.faults or sampled.ess > tempered.ess else tempered


def from_the_prior(proposal: SkyProposal, aim: float, rng: np.random.Generator) -> SkyDraws:
    """Draws of `proposal` by `rng`, worth about `aim` independent ones."""
    logger.info("drawing orbits from the prior")
    parameters, log_weight, evidence, ess, count = draw_tempered(proposal, aim, rng)
    outcome = evidence, ess, None, (), {"prior_draws": float(count)}
    return SkyDraws(proposal.model, parameters, log_weight, 1, "sparse", "smc", *outcome)


def _by_sampler(solution: Solution, effort: float, rng: np.random.Generator) -> SkyDraws:
    posterior, settings = solution.posterior, solution.posterior.star.settings
    exact = None if posterior.star.forward is EXACT else posterior.exact_log_density
    draws, started = draws_to_summarise(settings.draws), time.perf_counter()
    problem = Problem(posterior.target, solution.modes, exact, posterior.monitor, draws, effort=effort)
    samples = get_sampler(settings.sampler)(problem, rng)
    diagnostics = samples.diagnostics | {"sampling_seconds": time.perf_counter() - started}
    parameters, log_prior = posterior.decode(points := samples.points.reshape(-1, posterior.target.dimension))
    log_weight = np.asarray(posterior.target.log_density(points) - log_prior)
    outcome = solution.evidence, samples.ess, samples.rhat, samples.faults, diagnostics
    return SkyDraws(posterior.model, parameters, log_weight, len(samples.points), "search", settings.sampler, *outcome)


def _refitted(solution: Solution, tempered: SkyDraws) -> Solution:
    """With modes that cover the `tempered` draws."""
    posterior, modes = solution.posterior, solution.modes
    points = posterior.coordinates.encode(tempered.parameters)[posterior.coordinates.free].T
    for _ in range(3):
        modes = modes.split(points, most=12)
        for _ in range(3):
            modes = modes.refit(points, np.ones(len(points)), len(points) / 4)
    return replace(solution, modes=modes)
