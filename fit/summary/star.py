"""One star's draws, tables and flags, put together."""

from collections.abc import Callable

import numpy as np

from fit.model.velocities import PointFit
from fit.result import StarFit, trend_is_doubtful
from fit.sample.routes import Inference
from fit.settings import StarFacts
from fit.summary import tables
from fit.summary.binary import binary_row, exchange_rows
from fit.summary.candidates import candidate_rows
from fit.summary.draws import Draws
from fit.summary.exact_check import LikelihoodCheck
from fit.summary.flags import Finding, add_flag
from fit.summary.kinds import orbit_kinds, renamed
from fit.summary.limits import k_limits
from fit.summary.not_planets import judge
from fit.summary.residuals import typical_fit
from fit.summary.rows import TABLES, CountRow, Estimate, Row, StarRow
from fit.summary.set_aside import SetAside
from fit.summary.vetting import vet


def kept_draws(inference: Inference) -> np.ndarray:
    """(chain, draw): the places among the draws of `inference` of those that are stored, evenly thinned."""
    chains, length = inference.chains, len(inference.draws) // inference.chains
    steps = np.linspace(0, length - 1, min(inference.search.family.settings.draws // chains, length)).astype(int)
    return np.arange(chains)[:, None] * length + steps


def summarise(
    name: str,
    inference: Inference,
    facts: StarFacts,
    rng: np.random.Generator,
    answered: Callable[[Finding, Draws], bool] = lambda finding, draws: False,
) -> StarFit:
    """The result of `inference` for the star of this `name`, of which `facts` are known. `rng` serves its checks.

    A doubt about the velocities' draws raises no flag if other data have `answered` it.
    """
    family, observations = inference.search.family, inference.search.family.observations
    sloped = np.asarray(inference.draws.parameters["trend"]) != 0
    orbits = Draws.of(family, inference.draws, facts, float(sloped.any()) / (1 if sloped.all() else 2))
    typical = typical_fit(inference, orbits.values["mode"] == 0, rng)
    conditional = "if there is a companion" if inference.key.planets < len(orbits.planets) else None
    verdict = judge(inference, orbits, typical, rng)
    aside, planets = SetAside(family, orbits, verdict.reasons), inference.key.planets - len(verdict.reasons)
    draws, counts = aside.draws(), aside.counts(tables.count_rows(inference.search))
    rows: list[Row] = [
        *(tables.planet_row(draws, n, observations.unit, inference.chains, inference.ess) for n in range(planets)),
        *tables.mode_rows(draws, conditional),
        *tables.instrument_rows(observations, draws, conditional),
        *counts,
        *tables.outlier_rows(observations, typical),
        *k_limits(family, typical, inference.key.trend),
        *tables.noise_rows(family, draws),
        *(candidates := candidate_rows(inference, orbits, verdict.reasons)),
    ]
    if draws.naming:
        rows.append(binary_row(family, draws.values, draws.naming, float(draws.period_probabilities[0])))
        rows += exchange_rows(observations, draws.naming.exchanged)
    kept = kept_draws(inference)
    fit = StarFit(
        name,
        _star_row(inference, draws, counts, typical, planets, len(candidates)).cells(),
        {table: [row.cells() for row in rows if isinstance(row, kind)] for table, kind in TABLES.items()},
        {key: values[kept] for key, values in draws.values.items()},
        draws.priors,
        inference.diagnostics,
        observations,
    )
    kinds = orbit_kinds(fit.tables)
    for row, kind in zip(fit.tables["planets"], kinds, strict=True):
        row["kind"] = kind
    for row in fit.tables["candidates"]:
        row["reason"] = renamed(aside.renumbered(str(row["reason"])), kinds)
    doubts = [finding for finding in vet(inference, orbits, typical, rng) if not answered(finding, orbits)]
    for flag, reason, planet in aside.findings([*doubts, *verdict.doubts]):
        add_flag(fit, flag, renamed(reason, kinds), planet)
    return fit


def check_of(inference: Inference) -> LikelihoodCheck:
    """The exact check, on the draws of `inference` that are stored."""
    return LikelihoodCheck.of(inference.draws.delta[kept_draws(inference).ravel()])


def _star_row(
    inference: Inference, draws: Draws, counts: list[CountRow], typical: PointFit, planets: int, candidates: int
) -> StarRow:
    residual, sound = typical.residual, typical.inlier >= 0.5
    family, check, evidence = inference.search.family, check_of(inference), inference.search.evidence(inference.key)
    slopes = draws.leading["trend"][draws.leading["trend"] != 0]
    p_companion = min(sum((row.probability for row in counts if row.planets), 0.0), 1.0)
    p_trend, nuisance = inference.search.probability_of_trend() if len(family.trends) > 1 else None, family.nuisance
    return StarRow(
        n_obs=family.observations.epochs,
        n_planets=planets,
        sampler=inference.sampler,
        model=family.forward.name,
        rhat=inference.rhat,
        ess=inference.ess,
        max_delta_lnl=check.max_delta,
        rv_unit=family.observations.unit,
        route=inference.route,
        exact_efficiency=check.efficiency,
        khat=inference.diagnostics.get("khat"),
        divergences=inference.diagnostics.get("divergences"),
        acceptance=inference.diagnostics.get("acceptance"),
        n_instruments=len(family.observations.instruments),
        n_outliers=int((~sound).sum()),
        baseline=family.baseline,
        reference_time=family.priors.reference_time,
        p_companion=p_companion
        if family.fewest_planets == 0 < family.most_planets - (inference.key.planets - planets)
        else None,
        p_trend=p_trend,
        trend=Estimate.of(slopes) if slopes.size else None,
        ln_z=evidence.log_z,
        ln_z_err=evidence.error,
        rms=float(np.sqrt(np.average(residual**2, weights=sound + 1e-300))),
        conditional="trend: if there is one" if trend_is_doubtful(p_trend, draws.values["trend"]) else None,
        noise=nuisance.noise,
        noise_terms=nuisance.listed_terms(),
        p_noise=inference.search.share_of_nuisance(inference.key.planets),
        n_candidates=candidates,
    )
