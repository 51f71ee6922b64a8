"""One star's evidence for each number of planets: search, nested sampling, and the exact correction."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import jax
import numpy as np

import emulate
from emulate import EXACT
from fit.errors import InputError
from fit.model.key import ModelKey
from fit.model.signals.base import Signal
from fit.model.term import Term
from fit.pipeline import star_models, star_rng
from fit.sample.checked import CheckedDraws, check_parameters
from fit.sample.nested.engine import integrate
from fit.sample.nested.hints import guided_cube
from fit.sample.routes import infer
from fit.search.greedy import add_planet, try_starts, without_planets
from fit.search.modes import weigh_modes
from fit.search.record import SearchResult
from fit.settings import PLANET_LIMIT, Settings, StarFacts
from fit.spec.observations import Observations
from fit.stats.importance import Evidence, combine
from fit.stats.mixture import log_sum_exp
from fit.stats.psis import resample
from fit.summary.draws import Draws
from fit.summary.evidence import CountEvidence, StarEvidence
from fit.summary.exact_check import LikelihoodCheck

_FEWEST_CHECKED = 1024  # draws that the exact likelihood is evaluated on
_ROUGH_ERROR = 0.5  # of the search's ln Z for the other nuisances

logger = logging.getLogger(__name__)


class _Corrected(NamedTuple):
    """One model's draws, with what turns them into the exact model's."""

    evidence: Evidence
    emulated_log_z: float
    draws: CheckedDraws
    weights: np.ndarray  # summing to one
    ess: float


def star_evidence(
    observations: Observations,
    counts: Iterable[int] = range(4),
    settings: Settings | None = None,
    *,
    name: str = "star",
    facts: StarFacts | None = None,
    emulator: "emulate.Emulator | None" = None,
    parts: Sequence[Signal | Term] = (),
) -> StarEvidence:
    """The evidence and the posterior for each number of planets in `counts`, which replaces `settings.planets`.

    A model with n planets has the first n that the settings and the facts describe, and then blind ones.
    `observations`, `settings`, `name`, `facts`, `emulator` and `parts` are as for `fit_star`.
    """
    wanted = _checked(counts)
    settings = replace((settings or Settings()).for_star(name), planets=None, max_planets=wanted[-1])
    if observations.astrometry is not None:
        raise InputError("an evidence is of velocities alone: leave the astrometry out")
    if settings.not_planet:
        raise InputError(
            "an evidence counts every orbit, so it cannot honour not_planet: drop that, and to keep such a signal in "
            "every model describe it as the first [[planet]]"
        )
    (family, fault), rng = star_models(observations, settings, facts, emulator, parts), star_rng(settings.seed, name)
    search, found = infer(family, rng, suspect=False).search, []
    for planets in wanted:
        own = _search_count(search, planets, rng)
        search = own if own.family is search.family else search
        found.append(count_evidence(own, planets, rng, fault, facts))
    return StarEvidence(name, tuple(found))


def count_evidence(
    search: SearchResult,
    planets: int,
    rng: np.random.Generator,
    fault: str | None = None,
    facts: StarFacts | None = None,
) -> CountEvidence:
    """For so many `planets`, guided by `search`, with draws from `rng`. A trend left to the data has even odds.

    `fault` is what is already known to be wrong with the emulator, and `facts` may have the star's mass.
    """
    family, forward = search.family, search.family.forward
    logger.info("nested sampling with %d planets", planets)
    keys = [ModelKey(planets, trend) for trend in family.trends]
    parts = [_corrected(search, key, False, rng) for key in keys]
    if not (check := LikelihoodCheck.of(np.concatenate([part.draws.delta for part in parts]))).passed:
        fault = check.describe("the emulator")
        if family.settings.model == "auto":
            forward, parts = EXACT, [_corrected(search, key, True, rng) for key in keys]

    evidence = _average([part.evidence for part in parts], len(parts))
    shares = np.exp([part.evidence.log_z - evidence.log_z for part in parts]) / len(parts)
    emulated = float(log_sum_exp(np.array([part.emulated_log_z for part in parts]))) - math.log(len(parts))
    found = [search.evidence(key) for key in search.keys if key.planets == planets]
    second = _average(found, len(parts)) if found else None
    weights = np.concatenate([share * part.weights for share, part in zip(shares, parts, strict=True)])
    pooled = jax.tree.map(lambda *values: np.concatenate(values, axis=-1), *(part.draws for part in parts))
    chosen = pooled.take(resample(weights, family.settings.draws, rng))
    draws = Draws.of(family, chosen, facts or StarFacts(), float(np.mean(family.trends)))
    # The other nuisances enter with the share that the search gave them, at the nearest count that has any.
    counts = {rival.planets for rival in search.rivals} & {key.planets for key in search.keys}
    share = search.share_of_nuisance(min(counts, key=lambda count: abs(count - planets))) if counts else 1.0
    others = search.log_weight - math.log(max(share, 1e-300))
    return CountEvidence(
        planets,
        noise=family.nuisance.in_words(),
        p_noise=share,
        ln_z=evidence.log_z + others,
        ln_z_err=math.hypot(evidence.error, _ROUGH_ERROR * (1 - share)),
        ln_z_check=second.log_z + others if second else None,
        ln_z_check_err=second.error if second else None,
        p_trend=float(shares[1]) if len(parts) > 1 else None,
        model=forward.name,
        exact_correction=evidence.log_z - emulated,
        max_delta_lnl=float(np.abs(pooled.delta).max()),
        emulator_fault=fault if family.settings.model == "emulator" else None,
        ess=float(1 / np.sum(shares**2 / [part.ess for part in parts])),
        draws=dict(draws.values),
        priors=draws.priors,
    )


def _checked(counts: Iterable[int]) -> list[int]:
    given = list(counts)
    if not given or not all(isinstance(n, int | np.integer) and 0 <= n <= PLANET_LIMIT for n in given):
        raise InputError(f"the numbers of planets must be whole, from 0 to {PLANET_LIMIT}, not {given}")
    return sorted({int(n) for n in given})


def _search_count(search: SearchResult, planets: int, rng: np.random.Generator) -> SearchResult:
    """An ordinary fit's search, under the likeliest nuisance for this count, and carried on to it if need be."""
    models = [*search.as_rivals(), *search.rivals]
    nearest = min({model.planets for model in models}, key=lambda count: abs(count - planets))
    best = max((m for m in models if m.planets == nearest), key=lambda model: model.evidence.log_z + model.log_weight)
    if best.family is not search.family or not best.fitted:
        rivals = tuple(model for model in models if model.family.nuisance != best.family.nuisance)
        search = SearchResult(best.family, log_weight=best.log_weight, rivals=rivals)
        search = try_starts(search, best.starts, best.guide, best.modes.key.trend, rng)
    if not search.has_modes(0):
        search = search.updated(modes=without_planets(search.family, rng).modes)
    for fewer in range(planets):
        if not search.has_modes(fewer + 1) and search.has_modes(fewer):
            search = add_planet(search, fewer, rng)
    rough = [
        modes for key, modes in search.modes.items() if key.planets == planets and not modes.posterior.for_sampling
    ]
    return search.updated(modes={modes.key: weigh_modes(modes, rng) for modes in rough})


def _corrected(search: SearchResult, key: ModelKey, exact: bool, rng: np.random.Generator) -> _Corrected:
    cube, likelihood = guided_cube(search, key, rng)
    likelihood = likelihood.exact() if exact else likelihood
    sample = integrate(cube.integrand(likelihood), rng)
    count = max(search.family.settings.draws, _FEWEST_CHECKED)
    draws = check_parameters(likelihood, cube.decode(sample.points[resample(sample.weights, count, rng)].T)[0])
    total = float(log_sum_exp(-draws.delta))
    weights = np.exp(-draws.delta - total)
    error = math.sqrt(sample.evidence.error**2 + max(weights @ weights - 1 / count, 0.0))
    evidence = Evidence(sample.evidence.log_z + total - math.log(count), error)
    ess = 1 / (sample.weights @ sample.weights) / (count * weights @ weights)
    return _Corrected(evidence, sample.evidence.log_z, draws, weights, ess)


def _average(evidences: Sequence[Evidence], models: int) -> Evidence:
    total = reduce(combine, evidences)
    return Evidence(float(total.log_z) - math.log(models), float(total.error))
