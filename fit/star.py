"""One star, start to finish: infer, check against the exact model, summarise and flag."""

import hashlib
import time
from dataclasses import replace

import jax
import numpy as np

import emulate
from emulate import EXACT, ForwardModel
from fit import tables
from fit.draws import elements, period_probabilities
from fit.ephemerides import on_own_time_system
from fit.exact_check import LikelihoodCheck, weights_fault
from fit.flags import add_flag
from fit.inference import Checked, Inference, checked, infer
from fit.limits import k_limits
from fit.mixture import log_sum_exp
from fit.modes import importance_draws
from fit.observations import Observations
from fit.posterior import Solution, Star
from fit.residuals import typical_fit
from fit.result import Row, StarFit, trend_is_doubtful
from fit.search import Search
from fit.settings import Settings, StarFacts
from fit.star_priors import StarPriors, resolve_priors
from fit.vetting import vet

_RESIDUAL_DRAWS = 512


def fit_star(
    observations: Observations,
    settings: Settings | None = None,
    *,
    name: str = "star",
    facts: StarFacts | None = None,
    emulator: "emulate.Emulator | None" = None,
) -> StarFit:
    """The posterior of one star's orbits, with no guess needed. `emulator` None means the shipped one.

    The result depends on the data, the settings and the name, and on nothing else. Raises InputError
    for data or settings that cannot be fitted.
    """
    started = time.perf_counter()
    settings, facts = settings or Settings(), facts or StarFacts()
    observations.require_fittable()
    facts = on_own_time_system(facts, observations)[0]
    observations = observations.with_activity(settings.activity)
    priors = resolve_priors(observations, settings, facts)

    def attempt(model: ForwardModel, double: bool = False) -> tuple[StarFit, LikelihoodCheck]:
        star = replace(Star.of(observations, settings, priors, model), double=double)
        return _describe(name, infer(star, star_rng(settings.seed, name)), facts)

    model, fault = choose_model(settings, priors, emulator)
    fit, check = attempt(model)
    if not check.passed:
        cause = "single precision" if model is EXACT else "the emulator"
        fault = f"{cause} moved ln L by up to {check.max_delta:.2g} (efficiency {check.efficiency:.3f})"
        if settings.model != "emulator":
            fit = attempt(EXACT, double=True)[0]
    if fault and settings.model == "emulator":
        add_flag(fit, "emulator_inaccurate", fault)
    fit.summary |= {"model_note": fault, "seconds": time.perf_counter() - started}
    return fit


def star_rng(seed: int, name: str) -> np.random.Generator:
    return np.random.default_rng([seed, *hashlib.sha256(name.encode(errors="surrogatepass")).digest()])


def choose_model(
    settings: Settings, priors: StarPriors, emulator: "emulate.Emulator | None"
) -> tuple[ForwardModel, str | None]:
    """The forward model to start with, and what is wrong with the emulator for this star, if anything."""
    if settings.model == "exact":
        return EXACT, None
    emulator = emulator or emulate.load_emulator()
    fault = weights_fault(emulator)
    if fault and settings.model == "auto":
        return EXACT, fault
    inside = all(planet.e.high <= emulator.max_eccentricity for planet in (*priors.known, priors.blind))
    return emulator if inside else emulate.guarded(emulator), fault


def _describe(name: str, inference: Inference, facts: StarFacts) -> tuple[StarFit, LikelihoodCheck]:
    search, star, observations = inference.search, inference.search.star, inference.search.star.observations
    draws, slots = elements(star, inference.draws.parameters)
    kept, check = _keep(inference, draws)
    best = typical_fit(star, _reported_draws(inference, draws))
    weights = period_probabilities(observations.baseline / draws["period"], draws["mode"])
    flat = {key: values.reshape(-1, *values.shape[2:]) if values.size else values[0] for key, values in kept.items()}
    counts, slopes = _count_rows(search), draws["trend"][(draws["mode"] == 0) & (draws["trend"] != 0)]
    evidence = search.evidence((inference.planets, inference.trend))
    summary: Row = {
        "status": "ok",
        "flags": "",
        "message": "",
        "n_obs": len(observations),
        "n_planets": inference.planets,
        "sampler": inference.sampler,
        "model": star.model.name,
        "rhat": inference.rhat,
        "ess": inference.ess,
        "max_delta_lnl": check.max_delta,
        "rv_unit": observations.unit,
        "route": inference.route,
        "review_score": 0.0,
        "exact_efficiency": check.efficiency,
        **{key: inference.diagnostics.get(key) for key in ("khat", "divergences", "acceptance")},
        "n_instruments": len(observations.instruments),
        "n_outliers": int((best.inlier < 0.5).sum()),
        "baseline": observations.baseline,
        "reference_time": star.data.reference_time,
        "p_companion": _probability(counts, "planets") if search.fewest == 0 < search.most else None,
        "p_trend": _probability(counts, "trend") if len(search.trends) > 1 else None,
        **(tables.interval("trend", slopes) if slopes.size else {}),
        "ln_z": evidence.log_z,
        "ln_z_err": evidence.error,
        "rms": float(np.sqrt(np.average(best.residual**2, weights=(best.inlier >= 0.5) + 1e-300))),
    }
    summary["conditional"] = "trend: if there is one" * trend_is_doubtful(summary, draws["trend"])
    spikes = [star.priors.planets(len(slots))[slot].p_eccentric for slot in slots[: inference.planets]]
    known = [slot < len(star.priors.known) for slot in slots]
    rows = {
        "planets": tables.planet_rows(draws, inference.chains, inference.ess, spikes, observations.unit, facts),
        "modes": tables.mode_rows(draws),
        "instruments": tables.instrument_rows(observations, flat),
        "counts": counts,
        "outliers": _outlier_rows(observations, best),
        "limits": k_limits(star, best, inference.trend),
    }
    for n, row in enumerate(rows["planets"]):
        row["mode_weight"] = float(weights[n])
        row |= tables.upper_limits(draws, n, observations.unit, facts) if known[n] else {}
    if inference.planets < len(slots):
        for row in (*rows["modes"], *rows["instruments"]):
            row["conditional"] = "if there is a companion"
    priors = star.priors.to_dict(slots, bool(draws["trend"].any()))
    priors["likelihood"] = "gaussian" if star.priors.gp else star.settings.likelihood
    priors["p_trend"] = float(draws["trend"].any()) / (1 if draws["trend"].all() else 2)
    fit = StarFit(name, summary, rows, kept, priors, inference.diagnostics, observations)
    if inference.doubt:
        add_flag(fit, "not_converged", inference.doubt)
        for row in rows["planets"]:
            row["flags"] = "not_converged"
    for finding in vet(search, draws, slots, weights, best, inference.planets, inference.trend):
        add_flag(fit, *finding)
    return fit, check


def _reported_draws(inference: Inference, draws: tables.Draws) -> Checked:
    """Of the model that the catalogue reports: the leading mode, or no planet where a companion is not detected."""
    if inference.planets == draws["period"].shape[1]:
        leading = np.flatnonzero(draws["mode"] == 0)
        rows = leading[np.linspace(0, len(leading) - 1, min(len(leading), _RESIDUAL_DRAWS)).astype(int)]
        return jax.tree.map(lambda values: values[..., rows], inference.draws)
    modes, rng = inference.search.best(inference.planets), inference.search.rng
    return checked(modes.posterior, importance_draws(modes, rng, _RESIDUAL_DRAWS // 2))


def _keep(inference: Inference, draws: tables.Draws) -> tuple[tables.Draws, LikelihoodCheck]:
    """The thinned draws (chain, draw, ...), with their offsets and exact likelihoods."""
    star, (_, offset, exact, delta) = inference.search.star, inference.draws
    chains, length = inference.chains, len(draws["mode"]) // inference.chains
    steps = np.linspace(0, length - 1, min(star.settings.draws // chains, length)).astype(int)
    index = np.arange(chains)[:, None] * length + steps
    added = {"offset": offset[: len(star.priors.offsets)].T, "log_likelihood": exact, "delta_lnl": delta}
    return {key: values[index] for key, values in (draws | added).items()}, LikelihoodCheck.of(delta[index].ravel())


def _count_rows(search: Search) -> list[Row]:
    keys = [key for key in search.keys if key[0] >= search.fewest]
    logs = np.array([search.evidence(key).log_z + search.log_prior(key[0]) for key in keys])
    return [
        {
            "planets": planets,
            "trend": int(trend),
            "ln_z": search.evidence((planets, trend)).log_z,
            "ln_z_err": search.evidence((planets, trend)).error,
            "probability": float(probability),
        }
        for (planets, trend), probability in zip(keys, np.exp(logs - log_sum_exp(logs)), strict=True)
    ]


def _probability(counts: list[Row], column: str) -> float:
    return min(sum(float(row["probability"] or 0) for row in counts if row[column]), 1.0)


def _outlier_rows(observations: Observations, best: Solution) -> list[Row]:
    return [
        {
            "time": float(observations.time[i]),
            "rv": float(observations.rv[i]),
            "err": float(observations.error[i]),
            "instrument": str(observations.instrument[i]),
            "residual": float(best.residual[i]),
            "p_outlier": float(1 - best.inlier[i]),
        }
        for i in np.flatnonzero(best.inlier < 0.5)
    ]
