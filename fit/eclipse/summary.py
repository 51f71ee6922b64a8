"""An eclipsing binary's draws, tables and flags, put together."""

from dataclasses import replace

import numpy as np

from fit.eclipse import tables
from fit.eclipse.checking import Checked
from fit.eclipse.quantities import quantities
from fit.eclipse.request import Request
from fit.eclipse.rivals import Rival
from fit.eclipse.solving import Solution
from fit.eclipse.vetting import doubts
from fit.result import Cells, StarFit
from fit.sample.base import MIN_ESS, Samples
from fit.summary.flags import Flag, add_flag
from fit.summary.rows import TABLES, ExchangeRow


def summarise(
    name: str,
    solution: Solution,
    samples: Samples,
    x: np.ndarray,
    labels: np.ndarray,
    exact: Checked,
    rivals: list[Rival],
) -> StarFit:
    """The star's result.

    Args:
        name: The star's.
        solution: Its best binary and noise.
        samples: What the sampler says of its draws.
        x: Those that are kept, (row, draw).
        labels: The separate solution to which each belongs.
        exact: Their check.
        rivals: Other periods.
    """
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
