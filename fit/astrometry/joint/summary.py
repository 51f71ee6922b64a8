"""What positions add to the result of a star's velocities."""

from dataclasses import replace

import numpy as np

from fit.astrometry import tables
from fit.astrometry.choice import Choice
from fit.astrometry.elements import Values
from fit.astrometry.joint.family import Joint
from fit.astrometry.positions import JITTER, Positions
from fit.astrometry.posterior import SkyStar
from fit.astrometry.sampling import draw
from fit.astrometry.summary import named_draws
from fit.astrometry.vetting import position_doubts
from fit.result import StarFit
from fit.sample.routes import Inference
from fit.settings import StarFacts
from fit.summary.draws import Draws
from fit.summary.flags import Finding, Flag, add_flag
from fit.summary.kinds import orbit_kinds, renamed
from fit.summary.star import kept_draws, summarise
from fit.summary.tables import LIMIT

_OF_COVERAGE = Flag.LONG_PERIOD, Flag.PHASE_COVERAGE, Flag.UNSEEN_PERIASTRON, Flag.RESONANT_PAIR, Flag.SAMPLING_PERIOD
_OF_ORBITS = "incl_deg", "node_deg", "a0_mas"
_FIXED = 0.1  # of K: so well measured, it rests on no unseen part of the orbit


def summarise_jointly(name: str, joint: Joint, facts: StarFacts, rng: np.random.Generator) -> StarFit:
    """The result of the `joint` fit of the star of this `name`, of which `facts` are known. `rng` serves its checks."""
    star, term = joint.family.star, joint.family.term.exact()
    parameters = joint.inference.draws.parameters.take(kept_draws(joint.inference).ravel())
    by_slot, periods = term.named(parameters, star.priors), 1 / np.asarray(parameters.orbits.frequency).T

    def answered(finding: Finding, draws: Draws) -> bool:
        """The velocities need not cover an orbit that the positions measure."""
        if finding.flag not in _OF_COVERAGE or finding.planet is None:
            return False
        period, k, e = (draws.leading[key][:, finding.planet] for key in ("period", "k", "e"))
        size = by_slot["a0_mas"][:, np.abs(np.median(periods, axis=0) - np.median(period)).argmin()]
        measured = size.std() < _FIXED * size.mean() and k.std() < _FIXED * k.mean() and e.std() < _FIXED
        return bool(measured and (finding.flag is not Flag.LONG_PERIOD or np.percentile(period, 84) < star.baseline))

    fit = summarise(name, joint.inference, facts, rng, answered)
    values = _flat(fit)
    slots = np.abs(periods[:, None] - values["period"][:, :, None]).argmin(axis=2)
    for key, column in by_slot.items():
        column = column if column.ndim == 1 else np.take_along_axis(column, slots, axis=1)
        values[key] = np.where(np.isnan(column), values.get(key, np.nan), column)
    return _with_positions(fit, star, term.positions, values, np.asarray(term.residual(parameters)), joint.findings)


def summarise_apart(
    name: str, velocities: Inference, choice: Choice, facts: StarFacts, rng: np.random.Generator
) -> StarFit:
    """For a star with no orbit, whose `velocities` and `choice` of positions are then independent.

    `name`, `facts` and `rng` are as for `summarise_jointly`.
    """
    fit, sampled = summarise(name, velocities, facts, rng), draw(choice.solutions[choice.best(0)], rng)
    values = _flat(fit)
    some = np.linspace(0, sampled.parameters.lanes - 1, len(values["mode"])).astype(int)
    sampled = replace(sampled, parameters=sampled.parameters.take(some), log_weight=sampled.log_weight[some])
    exact = sampled.checked()[0]
    own = named_draws(choice.star, sampled, exact, rng)
    values |= {key: column for key, column in own.items() if column.ndim == 1 and key not in values}
    values |= dict.fromkeys(_OF_ORBITS, np.nan * values["period"])
    values["log_likelihood"] = values["log_likelihood"] + own["log_likelihood"]
    findings = [Finding(Flag.NOT_CONVERGED, sampled.doubt)] if sampled.doubt else []
    if choice.chosen.planets and choice.star.settings.planets is None:
        period = 1 / float(choice.solutions[choice.chosen].peaks.orbits.frequency[0, 0])
        findings.append(Finding(Flag.POSSIBLE_PLANET, f"the positions alone ask for an orbit of {period:.4g} d"))
    fit.summary["p_acceleration"] = sum(share for key, share in choice.probabilities().items() if key.trend)
    return _with_positions(fit, choice.star, sampled.model.positions, values, np.asarray(exact.residual), findings)


def _flat(fit: StarFit) -> dict[str, np.ndarray]:
    return {key: column.reshape(fit.draws["mode"].size, *column.shape[2:]) for key, column in fit.draws.items()}


def _with_positions(
    fit: StarFit,
    star: SkyStar,
    positions: Positions,
    values: Values,
    residual: np.ndarray,
    findings: tuple[Finding, ...] | list[Finding],
) -> StarFit:
    leading, rows = values["mode"] == 0, fit.tables["planets"]
    best = {key: column[leading] for key, column in values.items()}
    scatter = positions.scatter(residual.T[leading], best[JITTER])
    seen = [n for n in range(len(rows)) if tables.is_seen(star, scatter, best, n)]
    for n, row in enumerate(rows):
        row |= tables.orbit_cells(star, scatter, best, n, row)
        if n in seen and row.get("k_limit") is not None and "mass_mearth" in best:
            row["mass_limit_mearth"] = float(np.nanquantile(best["mass_mearth"][:, n], LIMIT))
    for row, kind in zip(rows, kinds := orbit_kinds(fit.tables), strict=True):
        row["kind"] = kind
    fit.tables["position_outliers"] = tables.outlier_rows(star, scatter, np.median(residual[:, leading], axis=1))
    fit.summary |= tables.star_cells(star, best, scatter, bool(seen))
    fit.draws = {key: column.reshape(*fit.draws["mode"].shape, *column.shape[1:]) for key, column in values.items()}
    fit.priors |= star.stored()
    for flag, reason, planet in (*position_doubts(star, best, scatter, seen), *findings):
        add_flag(fit, flag, renamed(reason, kinds), planet)
    return fit
