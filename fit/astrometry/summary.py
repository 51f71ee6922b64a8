"""The draws, tables and flags of a star that has positions and no velocities."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fit.astrometry import tables
from fit.astrometry.choice import Choice
from fit.astrometry.elements import orbit_elements, true_masses
from fit.astrometry.geometry import total_mass
from fit.astrometry.model import Completed
from fit.astrometry.positions import JITTER, Scatter
from fit.astrometry.posterior import SkyStar, complete_on_host
from fit.astrometry.projections import STAR_TERMS
from fit.astrometry.sampling import SkyDraws
from fit.astrometry.vetting import period_doubts, position_doubts
from fit.result import Cells, StarFit
from fit.spec.observations import Observations
from fit.summary.draws import Draws
from fit.summary.exact_check import LikelihoodCheck
from fit.summary.flags import Finding, Flag, add_flag
from fit.summary.kinds import orbit_kinds, renamed
from fit.summary.not_planets import declaration, within
from fit.summary.period_modes import period_modes, period_probabilities
from fit.summary.rows import TABLES, CandidateRow, CountRow
from fit.summary.tables import mode_rows, planet_row
from fit.summary.vetting import SECURE_ODDS, competing_periods

_PLAUSIBLE = 0.05
_TYPICAL_DRAWS = 512


def summarise(
    name: str,
    observations: Observations,
    star: SkyStar,
    sampled: SkyDraws,
    choice: Choice | None,
    rng: np.random.Generator,
) -> StarFit:
    """The result of the star of this `name`.

    Args:
        name: The star's.
        observations: As they are to be stored.
        star: Its data and priors.
        sampled: The draws of the model that is reported.
        choice: The models that were weighed, if there was a choice.
        rng: Gives each draw a node.
    """
    exact, delta = sampled.checked()
    values = named_draws(star, sampled, exact, rng) | {"delta_lnl": delta}
    orbits, leading = sampled.parameters.planets, values["mode"] == 0
    best = {key: column[leading] for key, column in values.items()}
    some = np.flatnonzero(leading)[:: max(leading.sum() // _TYPICAL_DRAWS, 1)]
    residual = np.asarray(exact.residual)[:, some]
    scatter = sampled.model.positions.scatter(residual.T, values[JITTER][some])

    cells: dict[str, list[Cells]] = {table: [] for table in TABLES}
    cells["position_outliers"] = tables.outlier_rows(star, scatter, np.median(residual, axis=1))
    cells["counts"], cells["candidates"] = _counts(choice, sampled), list(_candidates(choice))
    findings, seen = [], [n for n in range(orbits) if tables.is_seen(star, scatter, best, n)]
    if orbits:
        weights = period_probabilities(star.baseline / values["period"], values["mode"])
        draws = Draws(values, best, (star.priors.orbit,), (False,), weights, {})
        blind = choice is not None and not choice.required
        if blind and within(star.settings.not_planet, best["period"]).mean() > 0.5:
            period, size = (float(np.median(best[key])) for key in ("period", "a0_mas"))
            reason = declaration(star.settings.not_planet, period) or "declared not a planet"
            row = CandidateRow(period=period, k=None, probability=float(weights[0]), reason=reason, a0_mas=size)
            cells["candidates"], seen = [row.cells()], []
        else:
            cells["planets"] = [_planet_cells(star, scatter, draws, sampled, bool(seen))]
            cells["modes"] = [row.cells() for row in mode_rows(draws, None)]
            findings += [*competing_periods(weights, float(leading.mean())), *period_doubts(star, best)]
    planets = len(cells["planets"])
    findings += [*position_doubts(star, best, scatter, seen), *(_choice_doubts(choice, planets) if choice else ())]
    if sampled.doubt:
        findings = [*(Finding(Flag.NOT_CONVERGED, sampled.doubt, n) for n in (None, *range(planets))), *findings]

    kept = _kept(sampled, star.settings.draws, rng)
    summary = _star_cells(star, sampled, LikelihoodCheck.of(delta[kept.ravel()]), choice, cells)
    summary |= tables.star_cells(star, best, scatter, bool(orbits))
    orbit = {"a0_mas" if key == "k" else key: spec for key, spec in star.priors.orbit.to_dict().items()}
    priors = {"planets": [{key: orbit[key] for key in orbit if key != "a0_mas" or not star.priors.imaged}] * orbits}
    draws_kept = {key: column[kept] for key, column in values.items()}
    fit = StarFit(name, summary, cells, draws_kept, priors | star.stored(), sampled.diagnostics, observations)
    for row_cells, kind in zip(cells["planets"], kinds := orbit_kinds(cells), strict=True):
        row_cells["kind"] = kind
    for flag, reason, planet in findings:
        add_flag(fit, flag, renamed(reason, kinds), planet)
    return fit


def named_draws(star: SkyStar, sampled: SkyDraws, exact: Completed, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Each (draw, ...), for the draws of `star` that were `sampled`, as the `exact` model completes them.

    `rng` gives each a node.
    """
    parameters, priors = sampled.parameters, star.priors
    values = {JITTER: np.asarray(parameters[JITTER][0]), "parallax": np.asarray(parameters["parallax"][0])}
    values |= dict(zip(STAR_TERMS, np.asarray(exact.star), strict=False))
    mode = period_modes(np.asarray(parameters.orbits.frequency).T * star.baseline)
    values |= {"mode": mode, "log_likelihood": np.asarray(exact.log_likelihood), "log_prior": _log_prior(star, values)}
    if exact.orbit is None:
        names = "period", "e", "omega", "tp", "tc", "incl_deg", "node_deg", "a0_mas"
        return values | dict.fromkeys(names, np.zeros((len(mode), 0)))
    values |= orbit_elements(star, parameters.orbits, exact.orbit, mode == 0, rng)
    period, e, axis = values["period"], values["e"][:, 0], values["a0_mas"] / values["parallax"][:, None]
    shape = np.log(priors.orbit.p_eccentric) + priors.orbit.e.log_density(e)
    shape = np.where(e > 0, shape, np.log1p(-priors.orbit.p_eccentric)) if priors.orbit.p_eccentric < 1 else shape
    size = sampled.model.size.weigh(exact.orbit, parameters, exact.star[:0]).log - np.log(values["a0_mas"][:, 0])
    values["log_prior"] = values["log_prior"] + priors.orbit.period.log_density(period[:, 0]) + shape + size
    if priors.imaged:
        return values | {"a_au": axis, "total_mass": np.asarray(total_mass(axis, 1 / period))[:, 0]}
    return values | (true_masses(period, axis, priors.mass) if (axis > 0).all() else {})


def _log_prior(star: SkyStar, values: dict[str, np.ndarray]) -> np.ndarray:
    priors = {JITTER: star.priors.jitter, "parallax": star.priors.parallax} | dict(
        zip(STAR_TERMS, star.priors.star, strict=False)
    )
    return np.sum([prior.log_density(values[name]) * values[name].any() for name, prior in priors.items()], axis=0)


def _planet_cells(star: SkyStar, scatter: Scatter, draws: Draws, sampled: SkyDraws, seen: bool) -> Cells:
    plain = {name: column for name, column in draws.leading.items() if name not in Draws.DERIVED}
    row = planet_row(replace(draws, leading=plain), 0, None, sampled.chains, sampled.ess)
    if not seen:
        row = replace(row, omega_star_deg=None, tp=None, conditional=None)
    return row.cells() | tables.orbit_cells(star, scatter, draws.leading, 0, row.cells())


def _kept(sampled: SkyDraws, most: int, rng: np.random.Generator) -> np.ndarray:
    """(chain, draw): the places of those that are stored. Particles are thinned so as to keep the circular share."""
    length = sampled.parameters.lanes // sampled.chains
    steps = np.linspace(0, length - 1, min(most // sampled.chains, length)).astype(int)
    if sampled.sampler == "smc":
        return rng.permutation(np.argsort(sampled.parameters.orbits.e[0] > 0, kind="stable")[steps])[None]
    return np.arange(sampled.chains)[:, None] * length + steps


def _counts(choice: Choice | None, sampled: SkyDraws) -> list[Cells]:
    models = [(1, False, sampled.evidence, 1.0)]
    if choice:
        models = [(*key, choice.evidence(key), float(share)) for key, share in choice.probabilities().items()]
    return [
        CountRow(
            planets=planets,
            trend=int(trend),
            ln_z=ln_z,
            ln_z_err=error,
            probability=share,
            noise="white",
            noise_terms=None,
        ).cells()
        for planets, trend, (ln_z, error), share in models
    ]


def _candidates(choice: Choice | None) -> Iterator[Cells]:
    """An orbit that is not secure, unless it is only the acceleration over again."""
    if choice is None or choice.chosen.planets or choice.log_odds() == -np.inf:
        return
    found = choice.solutions[key := choice.best(1)]
    probability = choice.probabilities()[key] * np.exp(min(found.in_modes.log_z - choice.evidence(key).log_z, 0))
    if (probability := probability * found.modes.weights[0]) >= _PLAUSIBLE and not choice.is_arc(key):
        best = found.posterior.decode(found.modes.means[:1])[0]
        orbit = complete_on_host(found.posterior.model, best).orbit
        assert orbit is not None
        period, size = 1 / best.orbits.frequency.item(), orbit.axis.item()
        yield CandidateRow(
            period=period, k=None, probability=float(probability), reason="not secure", a0_mas=size
        ).cells()


def _choice_doubts(choice: Choice, planets: int) -> Iterator[Finding]:
    log_odds = choice.log_odds()
    if planets and log_odds < np.log(SECURE_ODDS):
        yield Finding(Flag.WEAK_SIGNAL, f"the odds of planet 1 are only {np.exp(log_odds):.3g} to 1", 0)
    if not choice.chosen.planets and log_odds > 0 and not (choice.chosen.trend and choice.is_arc(choice.best(1))):
        share = 1 / (1 + np.exp(-log_odds))
        yield Finding(Flag.POSSIBLE_PLANET, f"an orbit has a probability of {share:.0%}, too little to report")
    if choice.chosen.planets and choice.further:
        yield Finding(
            Flag.PLANET_LIMIT, f"positions alone get one orbit, which leaves a signal near {choice.further:.4g} d"
        )


def _star_cells(
    star: SkyStar, sampled: SkyDraws, check: LikelihoodCheck, choice: Choice | None, cells: dict[str, list[Cells]]
) -> Cells:
    shares = choice.probabilities() if choice else {}

    def share(part: int) -> float | None:
        weighed = len({key[part] for key in shares}) > 1
        return min(float(sum(each for key, each in shares.items() if key[part])), 1.0) if weighed else None

    evidence = choice.evidence(choice.chosen) if choice else sampled.evidence
    return {
        "status": "ok",
        "flags": "",
        "message": "",
        "review_score": 0.0,
        "n_obs": 0,
        "n_instruments": 0,
        "n_planets": len(cells["planets"]),
        "n_candidates": len(cells["candidates"]),
        "route": sampled.route,
        "sampler": sampled.sampler,
        "model": star.forward.name,
        "rhat": sampled.rhat,
        "ess": sampled.ess,
        "max_delta_lnl": check.max_delta,
        "exact_efficiency": check.efficiency,
        **{name: sampled.diagnostics.get(name) for name in ("khat", "divergences", "acceptance")},
        "baseline": float(np.ptp(star.rows.time)),
        "reference_time": star.reference_time,
        "p_companion": share(0),
        "p_acceleration": share(1) if choice and choice.chosen._replace(trend=True) in shares else None,
        "ln_z": evidence.log_z,
        "ln_z_err": evidence.error,
    }
