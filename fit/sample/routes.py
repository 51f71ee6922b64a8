"""From a search to posterior draws: choose the route, and sample."""

import logging
import math
import time
from dataclasses import dataclass, field, replace

import jax
import numpy as np

from emulate import EXACT
from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.posterior import Posterior
from fit.model.velocities import PointFit
from fit.sample import get_sampler
from fit.sample.arcs import is_lone_arc, tempered_arc
from fit.sample.base import MIN_ESS, Problem, Samples, describe_doubt, draws_to_summarise
from fit.sample.checked import CheckedDraws, check_parameters, check_points
from fit.sample.close_calls import settle_count
from fit.sample.sparse import route as sparse
from fit.sample.sparse.proposal import Proposal
from fit.search import greedy
from fit.search.census import kinds_of_noise, search_all, side_by_side
from fit.search.modes import Modes, weigh_again, weigh_modes
from fit.search.record import SearchResult
from fit.stats.convergence import without_strays

_TOO_FEW_TO_OPTIMISE = 5  # epochs beyond the offsets
_NEGLIGIBLE_BETWEEN_MODES = 0.02
_NOTHING_AWAY = 0.005  # by a rough estimate, which is then trusted with no draws from the prior
_NEGLIGIBLE_TREND = 0.1
_BEFORE_TEMPERING = 0.125  # of HMC's thorough budget

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inference:
    search: SearchResult  # with any evidences that sampling measured better
    key: ModelKey  # of the model that is reported; the draws may mix in the other choice of trend
    draws: CheckedDraws  # chain after chain. A sparse star's have one planet even when none is reported
    chains: int
    route: str
    sampler: str
    ess: float
    rhat: float | None = None
    faults: tuple[str, ...] = ()
    diagnostics: dict[str, float] = field(default_factory=dict)

    @property
    def doubt(self) -> str | None:
        return describe_doubt(self.ess, self.rhat, self.faults)


def infer(family: ModelFamily, rng: np.random.Generator, suspect: bool = True) -> Inference:
    """Searches the models of the star of `family`, and samples the one chosen, with draws from `rng`.

    `suspect` is as for `search_all`.
    """
    family = greedy.with_binary_described_or_not(family, rng) if family.double_lined else family
    if not _is_sparse(family):
        return sample_posterior(search_all(family, rng, suspect), rng)
    # The sparse route measures the evidence as it samples, so each kind of noise takes all of it.
    kinds, inferences = kinds_of_noise(family) if family.weighs_nuisances else {family.nuisance: 1.0}, []
    for kind, weight in kinds.items():
        own = (
            family if kind.noise == family.nuisance.noise else family.under(replace(family.nuisance, noise=kind.noise))
        )
        inferences.append(sample_posterior(replace(_sparse_search(own, rng), log_weight=math.log(weight)), rng))
    searches = [inference.search for inference in inferences]
    wholes = [side_by_side(searches, search) for search in searches]
    planets = wholes[0].chosen()
    best = int(np.argmax([whole.share_of_nuisance(planets) for whole in wholes]))
    return replace(inferences[best], search=wholes[best], key=inferences[best].key._replace(planets=planets))


def _sparse_search(family: ModelFamily, rng: np.random.Generator) -> SearchResult:
    result = greedy.without_planets(family, rng)
    # With fewer epochs a Keplerian fits them all in very many ways, and no single peak matters.
    spare = family.dof + family.double_lined  # the distance between two stars has no offset
    if spare > _TOO_FEW_TO_OPTIMISE and _is_variable(family, result.best(0).best):
        return greedy.add_planet(result, 0, rng)
    return result


def sample_posterior(search: SearchResult, rng: np.random.Generator) -> Inference:
    """Draws from `rng` of the model that `search` chooses, by the route that suits it."""
    if _is_sparse(search.family):
        return sample_from_the_prior(search, "sparse", rng)
    search = settle_count(search, rng)
    if _is_diffuse(search):
        return sample_from_the_prior(search, "diffuse", rng)
    return sample_from_modes(search, search.chosen(), rng)


def sample_from_modes(search: SearchResult, planets: int, rng: np.random.Generator) -> Inference:
    """Draws from `rng` of the models of `search` with so many `planets`, by the chosen sampler."""
    leading = _sample_modes(search, search.best(planets), "search", rng)
    search, other = leading.search, leading.key._replace(trend=not leading.key.trend)
    if other in search.modes and search.share_of_count(other) > _NEGLIGIBLE_TREND:
        return _averaged(leading, _sample_modes(search, search.modes[other], "search", rng), rng)
    return leading


def _is_sparse(family: ModelFamily) -> bool:
    return family.sparse and family.most_planets == 1 and sparse.applies(family)


def _is_variable(family: ModelFamily, empty: PointFit) -> bool:
    """Peaks are narrow only where the signal is many times the errors."""
    return bool(np.mean((empty.residual / family.observations.error) ** 2) > 25)


def _is_diffuse(search: SearchResult) -> bool:
    """Whether one planet is wanted, and its probability is not all in the modes found."""
    if search.chosen() != 1 or not search.has_modes(0) or not sparse.applies(search.family):
        return False
    if search.family.double_lined:  # the data may be an arc of any of many orbits
        return bool(search.best(1).best.parameters.orbits.frequency[0, 0] * search.family.baseline < 1)
    return search.share_between_modes(search.best(1).key) > _NEGLIGIBLE_BETWEEN_MODES


def _averaged(leading: Inference, rival: Inference, rng: np.random.Generator) -> Inference:
    """Draws with and without a trend, in proportion, since it can move a long period by many widths."""
    if leading.chains == 1 or rival.chains == 1:  # such draws are in no order, so they can pass for chains
        leading, rival = (replace(part, chains=max(leading.chains, rival.chains)) for part in (leading, rival))
    chains, lengths = min(leading.chains, rival.chains), [len(part.draws) // part.chains for part in (leading, rival)]
    own, other = (
        (np.arange(chains)[:, None] * length + np.arange(min(lengths)) * length // min(lengths)).ravel()
        for length in lengths
    )
    swapped = rng.random(len(own)) < rival.search.share_of_count(rival.key)
    worse = rival if rival.faults and not leading.faults else leading  # its figures are those that a flag quotes
    return replace(
        leading,
        search=rival.search,
        draws=jax.tree.map(lambda a, b: np.where(swapped, b, a), leading.draws.take(own), rival.draws.take(other)),
        chains=chains,
        ess=min(leading.ess, rival.ess),
        rhat=max(filter(None, (leading.rhat, rival.rhat)), default=None),
        faults=worse.faults,
        diagnostics=worse.diagnostics,
    )


def sample_from_the_prior(search: SearchResult, route: str, rng: np.random.Generator) -> Inference:
    """One planet of `search`, drawn by `rng`, under the name of this `route`.

    A peak can be too narrow for the prior's draws to hit, so the optimiser's modes are a second opinion.
    """
    family, empty = search.family, search.best(0)
    modes = search.best(1) if search.has_modes(1) else None
    leader = modes or empty
    key = leader.key._replace(planets=1)
    proposal, hints, away = sparse.propose(family, key, empty.best, leader.best, rng), np.zeros(0), None
    if modes is not None:
        search, away = _compared(search, proposal, rng)
        modes = search.best(1)
        hints = np.ravel(modes.parameters.orbits.frequency)
        if away is not None and away < _NOTHING_AWAY:
            return _sample_modes(search, modes, route, rng)
    for attempt in sparse.attempts(proposal, hints, rng):
        log_z, missed = attempt.evidence.log_z, modes is not None and attempt.falls_short_of(modes.evidence)
        if attempt.ess >= MIN_ESS and not missed:
            break
        if modes is not None:
            distance = np.abs(attempt.parameters.orbits.frequency[0] - hints[:, None]).min(axis=0)
            elsewhere = log_z + math.log(max((distance * family.baseline > 0.7).mean(), away or 0.0) + 1e-9)
            if elsewhere < modes.evidence.log_z + math.log(_NEGLIGIBLE_BETWEEN_MODES):
                return _sample_modes(search, modes, route, rng)

    search = search.updated(measured={key: attempt.evidence})
    inference = _of_attempt(search, key._replace(planets=min(search.chosen(), 1)), attempt, route)
    return replace(inference, faults=("the prior's draws missed a narrow peak",)) if missed else inference


def _of_attempt(search: SearchResult, key: ModelKey, attempt: sparse.Attempt, route: str) -> Inference:
    draws = check_parameters(attempt.likelihood, attempt.parameters)
    return Inference(
        search, key, draws, 1, route, "smc", attempt.ess, diagnostics={"prior_draws": float(attempt.prior_draws)}
    )


def _compared(search: SearchResult, proposal: Proposal, rng: np.random.Generator) -> tuple[SearchResult, float | None]:
    """`search`, with any better modes that `proposal` knows of; and what it then finds elsewhere, if it can tell."""
    modes = search.best(1)
    away = proposal.share_away_from(modes.parameters.orbits)
    if away is None or away < _NOTHING_AWAY or (starts := proposal.starts(search.best(0).best.parameters)) is None:
        return search, away
    search = greedy.try_starts(search, starts, modes.best, modes.key.trend, rng)
    return search, proposal.share_away_from(search.best(1).parameters.orbits)


def _sample_modes(search: SearchResult, modes: Modes, route: str, rng: np.random.Generator) -> Inference:
    if not modes.posterior.for_sampling:
        modes = weigh_modes(modes, rng)
    posterior, settings = modes.posterior, search.family.settings
    exact = None if search.family.forward is EXACT else posterior.exact_log_density
    draws = draws_to_summarise(settings.draws)
    thorough = search.family.weighs_nuisances or search.family.double_lined
    problem = Problem(posterior.target, modes.mixture, exact, posterior.monitor, draws, thorough, rugged=True)
    logger.info("sampling %d planets with %s", modes.key.planets, search.family.nuisance.in_words())
    sample, started, samples = get_sampler(settings.sampler), time.perf_counter(), None
    if settings.sampler == "hmc" and is_lone_arc(modes):
        samples = sample(replace(problem, effort=_BEFORE_TEMPERING if thorough else 1.0), rng)
        if samples.doubt and (attempt := tempered_arc(modes, rng)):
            return _of_attempt(search, modes.key, attempt, "diffuse")
    if samples is None or (samples.doubt and thorough):
        samples = sample(problem, rng)
    diagnostics = samples.diagnostics | {"sampling_seconds": time.perf_counter() - started}
    if samples.doubt and samples.rhat is not None:
        samples = _drop_strays(samples, posterior)
    points = samples.points.reshape(-1, posterior.target.dimension)
    if modes.evidence.error > 0.1 and samples.doubt is None:
        better = weigh_again(modes, points[:: max(len(points) // 4096, 1)], samples.ess, rng)
        search = search.updated(modes={modes.key: better})
    # A sparse star's companion is sampled even when it is not detected.
    key = modes.key._replace(planets=search.chosen()) if route == "sparse" else modes.key
    outcome = settings.sampler, samples.ess, samples.rhat, samples.faults, diagnostics
    return Inference(search, key, check_points(posterior, points), len(samples.points), route, *outcome)


def _drop_strays(samples: Samples, posterior: Posterior) -> Samples:
    """A chain that never leaves its corner would be pooled with a weight that means nothing."""
    chains, length, dimension = samples.points.shape
    kept = without_strays(posterior.monitor(samples.points.reshape(-1, dimension)).reshape(chains, length, -1))
    if len(kept) == chains:
        return samples
    faults = (*samples.faults, f"{chains - len(kept)} of {chains} chains strayed and were left out")
    return replace(samples, points=samples.points[kept], faults=faults)
