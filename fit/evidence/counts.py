"""One star's evidence for each number of planets: search, nested sampling, and the exact correction."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

import emulate
from emulate import EXACT, ForwardModel
from fit.draws import elements
from fit.ephemerides import on_own_time_system
from fit.errors import InputError
from fit.evidence.hints import guided_cube
from fit.evidence.nested import integrate
from fit.evidence.result import CountEvidence, StarEvidence
from fit.exact_check import LikelihoodCheck
from fit.importance import Evidence, combine
from fit.inference import infer
from fit.likelihood import Parameters
from fit.mixture import log_sum_exp
from fit.modes import settle
from fit.observations import Observations
from fit.posterior import Star, evaluate, join, take
from fit.psis import SmoothedWeights
from fit.search import Search
from fit.settings import PLANET_LIMIT, Settings, StarFacts
from fit.star import choose_model, star_rng
from fit.star_priors import resolve_priors

_FEWEST_CHECKED = 1024  # draws that the exact likelihood is evaluated on

logger = logging.getLogger(__name__)


class _Corrected(NamedTuple):
    """One model's draws, with what turns them into the exact model's. Each array ends in (draw,)."""

    evidence: Evidence
    emulated_log_z: float
    parameters: Parameters
    offset: np.ndarray
    log_likelihood: np.ndarray
    delta: np.ndarray  # the emulated less the exact log likelihood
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
) -> StarEvidence:
    """The evidence and the posterior for each number of planets in `counts`, which replaces `settings.planets`.

    A model with n planets has the first n that the settings and the facts describe, and then blind ones.
    """
    wanted = _checked(counts)
    settings = replace(settings or Settings(), planets=None, max_planets=wanted[-1])
    observations = observations.with_activity(settings.activity)
    observations.require_fittable()
    priors = resolve_priors(observations, settings, on_own_time_system(facts or StarFacts(), observations)[0])
    model, fault = choose_model(settings, priors, emulator)
    search = search_counts(Star.of(observations, settings, priors, model), wanted, star_rng(settings.seed, name))
    return StarEvidence(name, tuple(count_evidence(search, planets, search.rng, fault) for planets in wanted))


def search_counts(star: Star, counts: Sequence[int], rng: np.random.Generator) -> Search:
    """An ordinary fit's search, carried on to the counts at which it would have stopped or guessed."""
    search = infer(star, rng).search
    for planets in range(max(counts)):
        if not any(key[0] == planets + 1 for key in search.models) and not search.extend(planets):
            break
    for key, modes in search.models.items():
        if key[0] in counts and not modes.posterior.final:
            search.models[key] = settle(modes, rng)
    return search


def count_evidence(search: Search, planets: int, rng: np.random.Generator, fault: str | None = None) -> CountEvidence:
    """Where the trend is left to the data, the models with and without it have even odds, as in a fit."""
    star, model = search.star, search.star.model
    logger.info("nested sampling with %d planets", planets)
    parts = [_corrected(search, planets, trend, model, rng) for trend in search.trends]
    check = LikelihoodCheck.of(np.concatenate([part.delta for part in parts]))
    if not check.passed:
        fault = f"the emulator moved ln L by up to {check.max_delta:.2g} (efficiency {check.efficiency:.3f})"
        if star.settings.model == "auto":
            model = EXACT
            parts = [_corrected(search, planets, trend, model, rng) for trend in search.trends]

    evidence = _average([part.evidence for part in parts], len(parts))
    shares = np.exp([part.evidence.log_z - evidence.log_z for part in parts]) / len(parts)
    emulated = float(log_sum_exp(np.array([part.emulated_log_z for part in parts]))) - math.log(len(parts))
    found = [search.evidence(key) for key in search.keys if key[0] == planets]
    second = _average(found, len(parts)) if found else None
    draws, slots = _draws(star, parts, shares, rng)
    return CountEvidence(
        planets,
        ln_z=evidence.log_z,
        ln_z_err=evidence.error,
        ln_z_check=second.log_z if second else None,
        ln_z_check_err=second.error if second else None,
        p_trend=float(shares[1]) if len(parts) > 1 else None,
        model=model.name,
        exact_correction=evidence.log_z - emulated,
        max_delta_lnl=max(float(np.abs(part.delta).max()) for part in parts),
        emulator_fault=fault if star.settings.model == "emulator" else None,
        ess=float(1 / np.sum(shares**2 / [part.ess for part in parts])),
        draws=draws,
        priors=star.priors.to_dict(slots, True in search.trends),
    )


def _checked(counts: Iterable[int]) -> list[int]:
    given = list(counts)
    if not given or not all(isinstance(n, int | np.integer) and 0 <= n <= PLANET_LIMIT for n in given):
        raise InputError(f"the numbers of planets must be whole, from 0 to {PLANET_LIMIT}, not {given}")
    return sorted({int(n) for n in given})


def _corrected(search: Search, planets: int, trend: bool, model: ForwardModel, rng: np.random.Generator) -> _Corrected:
    cube, data = guided_cube(search, planets, trend, rng)
    sample = integrate(cube.integrand(model, data), rng)
    count = max(search.star.settings.draws, _FEWEST_CHECKED)
    parameters = cube.decode(data, sample.points[_resample(sample.weights, count, rng)].T)[0]
    _, used, used_level = evaluate(data, model, parameters)
    offset, exact, exact_level = evaluate(data, EXACT, parameters)
    log_ratios = exact + exact_level - used - used_level
    total = float(log_sum_exp(log_ratios))
    weights = np.exp(log_ratios - total)
    error = math.sqrt(sample.evidence.error**2 + max(weights @ weights - 1 / count, 0.0))
    evidence = Evidence(sample.evidence.log_z + total - math.log(count), error)
    ess = 1 / (sample.weights @ sample.weights) / (count * weights @ weights)
    return _Corrected(evidence, sample.evidence.log_z, parameters, offset, exact, used - exact, weights, ess)


def _average(evidences: Sequence[Evidence], models: int) -> Evidence:
    total = reduce(combine, evidences)
    return Evidence(float(total.log_z) - math.log(models), float(total.error))


def _draws(
    star: Star, parts: Sequence[_Corrected], shares: np.ndarray, rng: np.random.Generator
) -> tuple[dict[str, np.ndarray], list[int]]:
    weights = np.concatenate([share * part.weights for share, part in zip(shares, parts, strict=True)])
    chosen = _resample(weights, star.settings.draws, rng)
    offset = np.concatenate([part.offset for part in parts], axis=1)
    draws, slots = elements(star, take(join([part.parameters for part in parts]), chosen))
    return draws | {
        "offset": offset[: len(star.priors.offsets), chosen].T,
        "log_likelihood": np.concatenate([part.log_likelihood for part in parts])[chosen],
        "delta_lnl": np.concatenate([part.delta for part in parts])[chosen],
    }, slots


def _resample(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Systematically, which repeats the fewest points, and in random order."""
    return SmoothedWeights(weights, khat=0.0, ln_z=0.0).resample(rng, count)
