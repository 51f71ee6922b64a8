"""From a star to posterior draws: choose the model, choose the route, and sample."""

import math
import time
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from emulate import EXACT
from fit import dense
from fit.convergence import without_strays
from fit.importance import weigh
from fit.likelihood import Parameters
from fit.modes import Modes, log_orderings, settle
from fit.posterior import Posterior, Solution, Star, evaluate
from fit.samplers import get_sampler
from fit.samplers.base import MIN_ESS, Problem, Samples, describe_doubt
from fit.search import SPARSE_EPOCHS, Search

_TOO_FEW_TO_OPTIMISE = 5  # epochs beyond the offsets
_NEGLIGIBLE_FLOOR = 0.02
_NEGLIGIBLE_TREND = 0.1
_SUMMARISED_DRAWS = 4096  # the tables gain from more draws than are kept by default


class Checked(NamedTuple):
    """Draws, with what the exact model in double precision says of each. Every array ends in (draw,)."""

    parameters: Parameters
    offset: np.ndarray
    log_likelihood: np.ndarray
    delta: np.ndarray  # the log density that was sampled, less the exact one


@dataclass(frozen=True)
class Inference:
    search: Search
    planets: int  # those detected; a sparse star's draws have one even when this is zero
    trend: bool  # in the likelier model; the draws may mix both
    draws: Checked  # chain after chain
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


def checked(posterior: Posterior, points: np.ndarray) -> Checked:
    parameters, log_prior = posterior.decode(points)
    offset, exact, log_level = evaluate(posterior.data, EXACT, parameters)
    return Checked(parameters, offset, exact, posterior.target.log_density(points) - (log_prior + exact + log_level))


def infer(star: Star, rng: np.random.Generator) -> Inference:
    search = Search(star, rng)
    search.begin()
    sparse = len(star.observations) <= SPARSE_EPOCHS and search.most == 1 and dense.applies(star)
    if not sparse:
        search.run()
    if sparse or _is_diffuse(search):
        return _sample_densely(search, "sparse" if sparse else "diffuse")
    leading = _sample_modes(search, search.best(search.chosen()), "search")
    other = (leading.planets, not leading.trend)
    if other in search.models and _share(search, other) > _NEGLIGIBLE_TREND:
        rival = _sample_modes(search, search.models[other], "search")
        return _averaged(leading, rival, _share(search, other))
    return leading


def _share(search: Search, key: tuple[int, bool]) -> float:
    """The probability of this choice of trend, given the number of planets."""
    return math.exp(search.evidence(key).log_z - search.log_z(key[0])) / len(search.trends)


def _averaged(leading: Inference, rival: Inference, share: float) -> Inference:
    """Draws with and without a trend, in proportion, since it can move a long period by many widths."""
    chains, lengths = min(leading.chains, rival.chains), [len(p.draws.delta) // p.chains for p in (leading, rival)]
    own, other = (
        (np.arange(chains)[:, None] * length + np.arange(min(lengths)) * length // min(lengths)).ravel()
        for length in lengths
    )
    swapped = leading.search.rng.random(len(own)) < share
    draws = jax.tree.map(lambda a, b: np.where(swapped, b[..., other], a[..., own]), leading.draws, rival.draws)
    worse = rival if rival.faults and not leading.faults else leading  # its figures are those that a flag quotes
    return replace(
        leading,
        draws=draws,
        chains=chains,
        ess=min(leading.ess, rival.ess),
        rhat=leading.rhat and rival.rhat and max(leading.rhat, rival.rhat),
        faults=worse.faults,
        diagnostics=worse.diagnostics,
    )


def _is_diffuse(search: Search) -> bool:
    """Whether one planet is wanted, and its probability is not all in the modes found."""
    return (
        search.chosen() == 1 and dense.applies(search.star) and search.floor_share(search.best(1)) > _NEGLIGIBLE_FLOOR
    )


def _sample_densely(search: Search, route: str) -> Inference:
    """A peak can be too narrow for the prior's draws to hit, so the optimiser's modes are a second opinion."""
    star, empty = search.star, search.best(0)
    # With fewer epochs a Keplerian fits them all in very many ways, and no single peak matters.
    if route == "sparse" and star.dof > _TOO_FEW_TO_OPTIMISE and _is_variable(star, empty.best):
        search.extend(0)
    modes = search.best(1) if any(planets == 1 for planets, _ in search.models) else None
    leader = modes or empty
    trend, hints = leader.posterior.trend, leader.parameters.orbits.frequency.ravel()
    for fit in dense.sample_dense(star, trend, empty.best, leader.best, hints, search.rng):
        missed = modes is not None and modes.evidence.log_z - fit.evidence.log_z > 0.3 + 2 * fit.evidence.error
        if fit.ess >= MIN_ESS and not missed:
            break
        if modes is not None:
            distance = np.abs(fit.parameters.orbits.frequency[0] - hints[:, None]).min(axis=0)
            elsewhere = fit.evidence.log_z + math.log((distance * star.observations.baseline > 0.7).mean() + 1e-9)
            if elsewhere < modes.evidence.log_z + math.log(_NEGLIGIBLE_FLOOR):
                return _sample_modes(search, modes, route)

    search.measured[1, trend] = fit.evidence
    # This route weighs its draws in double precision, by the same formulas as the host.
    _, used, used_level = evaluate(fit.data, star.model, fit.parameters)
    offset, exact, exact_level = evaluate(fit.data, EXACT, fit.parameters)
    draws = Checked(fit.parameters, offset, exact, used + used_level - exact - exact_level)
    faults = ("the prior's draws missed a narrow peak",) if missed else ()
    outcome = "smc", fit.ess, None, faults, {"prior_draws": float(fit.prior_draws)}
    return Inference(search, min(search.chosen(), 1), trend, draws, 1, route, *outcome)


def _is_variable(star: Star, empty: Solution) -> bool:
    """Peaks are narrow only where the signal is many times the errors."""
    return bool(np.mean((empty.residual / star.observations.error) ** 2) > 25)


def _sample_modes(search: Search, modes: Modes, route: str) -> Inference:
    if not modes.posterior.final:
        modes = settle(modes, search.rng)
    star, posterior, settings = search.star, modes.posterior, search.star.settings
    exact = None if star.model is EXACT else partial(posterior.log_density, model=EXACT)
    draws = max(settings.draws, min(2 * settings.draws, _SUMMARISED_DRAWS))
    problem = Problem(posterior.target, modes.mixture, exact, posterior.monitor, draws)
    sample, started = get_sampler(settings.sampler), time.perf_counter()
    samples = sample(problem, search.rng)
    diagnostics = samples.diagnostics | {"sampling_seconds": time.perf_counter() - started}
    if samples.doubt and samples.rhat is not None:
        samples = _drop_strays(samples, posterior)
    points = samples.points.reshape(-1, posterior.target.dimension)
    if modes.evidence.error > 0.1 and samples.doubt is None:
        _measure_again(search, modes, points[:: max(len(points) // 4096, 1)], samples.ess)
    # A sparse star's companion is sampled even when it is not detected.
    detected = search.chosen() if route == "sparse" else posterior.planets
    return Inference(
        search,
        detected,
        posterior.trend,
        checked(posterior, points),
        len(samples.points),
        route,
        settings.sampler,
        samples.ess,
        samples.rhat,
        samples.faults,
        diagnostics,
    )


def _drop_strays(samples: Samples, posterior: Posterior) -> Samples:
    """A chain that never leaves its corner would be pooled with a weight that means nothing."""
    chains, length, dimension = samples.points.shape
    kept = without_strays(posterior.monitor(samples.points.reshape(-1, dimension)).reshape(chains, length, -1))
    if len(kept) == chains:
        return samples
    faults = (*samples.faults, f"{chains - len(kept)} stray chains were left out")
    return replace(samples, points=samples.points[kept], faults=faults)


def _measure_again(search: Search, modes: Modes, points: np.ndarray, ess: float) -> None:
    """The draws make a better proposal for the evidence than the optimiser's curvatures did."""
    mixture, posterior = modes.mixture, modes.posterior
    for round_ in range(6):
        mixture = mixture.split(points, most=12) if round_ == 2 else mixture
        mixture = mixture.refit(points, np.ones(len(points)), min(ess, len(points)))
    evidence = weigh(posterior.target, mixture, search.rng, 4096)[0]
    whole = evidence._replace(log_z=evidence.log_z + log_orderings(posterior))
    search.models[posterior.planets, posterior.trend] = Modes(posterior, modes.peaks, mixture, whole)
