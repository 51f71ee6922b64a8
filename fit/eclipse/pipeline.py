"""A star with a light curve, start to finish: estimate → optimise → sample → verify."""

import logging
from dataclasses import replace

import numpy as np

from emulate.eclipse import ROCHE
from fit.eclipse import tables
from fit.eclipse.atlas import chart
from fit.eclipse.checking import Checked, checked
from fit.eclipse.ephemeris import Sighting
from fit.eclipse.quantities import monitored, quantities
from fit.eclipse.request import Request
from fit.eclipse.rivals import Rival, choose
from fit.eclipse.search.sighting import find_eclipses
from fit.eclipse.solving import Solution
from fit.eclipse.vetting import COMPETING, doubts, limits_pressed
from fit.result import Cells, StarFit
from fit.sample import get_sampler
from fit.sample.base import MIN_ESS, Problem, Samples
from fit.summary.flags import Finding, Flag, add_flag
from fit.summary.rows import TABLES, ExchangeRow

_STELLAR_RANGE = 2000.0  # m/s, and
_CLEAR_RANGE = 10.0  # errors: velocities that vary by less are not those of a binary that eclipses
_DEEPEST_TRANSIT = 0.04
_ACCEPTANCE = 0.92
_BEYOND = 0.002  # a best fit that is so far outside the domain is not worth sampling

logger = logging.getLogger(__name__)


def fit_eclipses(name: str, request: Request, rng: np.random.Generator, weigh_all: bool = False) -> StarFit | Finding:
    """The binary of the star of this `name`, as `request` asks, or why there is none. `rng` makes every choice.

    With `weigh_all`, the draws are corrected by the exact model whether or not the check asks for it.
    """
    logger.info("searching for eclipses")
    sighting, known = find_eclipses(request.photometry, *request.period_range()), request.known_period()
    if known and sighting.ephemerides and not sighting.ephemerides[0].recurs:  # so its period is arbitrary
        sighting = find_eclipses(request.photometry, known, known)
    if finding := _not_a_detached_binary(request, sighting):
        return finding
    request.require_supported()
    solution, rivals = choose([Solution.of(request, ephemeris) for ephemeris in sighting.ephemerides])
    solution = solution.converged().refined(ROCHE)
    if beyond := [words for words, margin in solution.best.margins.items() if margin[0] < -_BEYOND]:
        return _outside(solution, rivals, beyond)

    charted, settings = chart(solution, rng), request.settings
    problem = Problem(
        charted.target(),
        charted.modes,
        charted.log_density,
        lambda points: monitored(quantities(solution, charted.locate(points)[0])),
        draws=min(settings.draws, 4096),
        acceptance=_ACCEPTANCE,
    )
    samples = get_sampler(settings.sampler)(problem, rng)
    chains, length = samples.points.shape[:2]
    steps = np.linspace(0, length - 1, min(max(settings.draws // chains, 1), length)).astype(int)
    x, _, labels = charted.locate(samples.points[:, steps].reshape(chains * len(steps), -1))
    if pressed := limits_pressed(solution.posterior.optics.stars(x)[1]):
        return _outside(solution, rivals, pressed)
    exact = checked(solution, x, chains, weigh_all or (None if settings.model != "emulator" else False), rng)
    return _summary(name, solution, samples, x, charted.sheets[labels.astype(int)], exact, rivals)


def _not_a_detached_binary(request: Request, sighting: Sighting) -> Finding | None:
    if not sighting.ephemerides:
        flags = {"no eclipse": Flag.NO_ECLIPSE, "no period": Flag.NO_PERIOD, "contact": Flag.OUTSIDE_DOMAIN}
        return Finding(flags[sighting.verdict], sighting.reason)
    data, ephemeris = request.observations, sighting.ephemerides[0]
    if not len(data) or data.double_lined:
        return None
    spread = max(float(np.ptp(data.rv[data.instrument_index == j])) for j in range(len(data.instruments)))
    stellar = spread > _STELLAR_RANGE if data.unit == "m/s" else ephemeris.primary.depth > _DEEPEST_TRANSIT
    if stellar or (data.unit != "m/s" and ephemeris.secondary and spread > _CLEAR_RANGE * np.median(data.error)):
        return None
    dips = f"the light dips by {ephemeris.primary.depth:.2%} every {ephemeris.period:.7g} d"
    return Finding(
        Flag.NO_ECLIPSE, f"{dips}, but the velocities are not a binary's: a transit, or another star's eclipse"
    )


def _outside(solution: Solution, rivals: list[Rival], limits: list[str]) -> Finding:
    periods = [float(solution.best.period[0]), *(rival.period for rival in rivals if rival.weight >= COMPETING)]
    found = f"there are eclipses of period {' or '.join(f'{period:.7g}' for period in periods)} d"
    return Finding(Flag.OUTSIDE_DOMAIN, f"{found}, but the model needs {' and '.join(limits)}")


def _summary(
    name: str,
    solution: Solution,
    samples: Samples,
    x: np.ndarray,
    labels: np.ndarray,
    exact: Checked,
    rivals: list[Rival],
) -> StarFit:
    request, posterior, kept = solution.request, solution.posterior, exact.draws.ravel()
    x, labels = x[:, kept], labels[kept]
    ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable")).astype(np.int32)
    light, motion, prior = posterior.parts(x)
    values = quantities(solution, x) | {"mode": ranks[labels], "delta_lnl": exact.delta[kept]}
    values |= {"log_likelihood": np.asarray(posterior.light.constant + light + motion), "log_prior": np.asarray(prior)}

    fitted, rows = tables.fitted_light(solution), list(tables.velocity_rows(solution, x, values))
    exchanged, weight = sum(isinstance(row, ExchangeRow) for row in rows), 1 - sum(rival.weight for rival in rivals)
    assumed = request.is_aligned(solution.ephemeris, len(request.observations) > 0)
    rows += [tables.binary_row(solution, values, weight, exchanged, "if e cos ω is 0" if assumed else None)]
    rows += [*tables.solution_rows(values), *tables.sector_rows(solution, fitted), *tables.noise_rows(solution)]
    cells = {table: [row.cells() for row in rows if isinstance(row, kind)] for table, kind in TABLES.items()}
    periods = [Rival(float(np.median(values["period"])), weight), *sorted(rivals, key=lambda rival: -rival.weight)]
    listed = [rival for rival in periods if rival.weight >= 0.01]
    cells["modes"] = [{"mode": n, **rival._asdict()} for n, rival in enumerate(listed)] * (len(listed) > 1)

    if exact.worth is not None:  # the two losses compound
        samples = replace(samples, ess=1 / (1 / samples.ess + 1 / max(exact.worth, 1e-9) - 1 / len(kept)))
    draws = {key: column.reshape(*exact.draws.shape, *column.shape[1:]) for key, column in values.items()}
    summary = _star_cells(solution, samples, exact, len(cells["outliers"]))
    fit = StarFit(name, summary, cells, draws, request.described(), samples.diagnostics, request.observations, fitted)
    inaccurate = not exact.check.efficient if exact.worth is None else exact.worth < MIN_ESS
    if inaccurate:
        add_flag(fit, Flag.EMULATOR_INACCURATE, str(summary["model_note"]))
    if samples.doubt:
        add_flag(fit, Flag.NOT_CONVERGED, samples.doubt)
    for finding in doubts(solution, values, rivals, exchanged):
        add_flag(fit, finding.flag, finding.reason)
    return fit


def _star_cells(solution: Solution, samples: Samples, exact: Checked, outliers: int) -> Cells:
    request, motion, check = solution.request, solution.posterior.motion, exact.check
    note = None if check.efficient else check.describe("the model that was sampled")
    return unsolved_cells(request) | {
        "sampler": request.settings.sampler,
        "model": request.optics.model.name,
        "rhat": samples.rhat,
        "ess": samples.ess,
        "max_delta_lnl": check.max_delta,
        "exact_efficiency": check.efficiency,
        "model_note": f"{note}; the exact model has weighed the draws" if note and exact.worth else note,
        **{name: samples.diagnostics.get(name) for name in ("khat", "divergences", "acceptance")},
        "n_outliers": outliers,
        "reference_time": request.reference_time + (float(motion.lead) if motion else 0.0),
        "noise": "white" if motion else None,
    }


def unsolved_cells(request: Request) -> Cells:
    """What stars.csv has for the star of any `request`."""
    data, photometry = request.observations, request.photometry
    return {
        "status": "ok",
        "flags": "",
        "message": "",
        "review_score": 0.0,
        "route": "eclipse",
        "n_planets": 0,
        "n_obs": data.epochs,
        "n_instruments": len(data.instruments),
        "rv_unit": data.unit if len(data) else None,
        "n_fluxes": len(photometry),
        "baseline": float(np.ptp(np.r_[photometry.time, data.time])),
    }
