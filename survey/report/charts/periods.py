"""Charts with period on the horizontal axis: periodograms, and what could have been found."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fit import StarFit
from fit.astrometry.projections import YEAR
from fit.model.indicators import clipped
from survey.plots.curves import LeadingMode, flat_draws, thinned
from survey.plots.sky_power import gaia_powers
from survey.plots.spectra import FEWEST_EPOCHS, shown_periods, spectra, velocity_series
from survey.report.charts import spec
from survey.report.charts.indicators import shown_indicators
from survey.report.charts.spec import Axis, Chart, Group, Guides, Line, Panel, Points, Rows
from survey.report.packing import Numbers
from survey.summaries import velocity_unit

_BINS = 1600
_DRAWS = 400


def periodogram(fit: StarFit, model: LeadingMode) -> Chart | None:
    keep, periods = ~model.is_outlier, shown_periods(fit, model)
    if keep.sum() < FEWEST_EPOCHS or not np.ptp(model.data.time[keep]):
        return None
    names = {"data": "the velocities", "residuals": "the residuals"}
    sets = [(keep, model.scatter**-2.0, {names[key]: values for key, values in velocity_series(model).items()})]
    by_epochs: dict[bytes, dict[str, np.ndarray]] = {}
    for label, values in shown_indicators(fit).items():
        by_epochs.setdefault(np.isfinite(values).tobytes(), {})[label] = clipped(values, model.data.instrument_index)
    sets += [(np.frombuffer(known, bool), np.ones(len(keep)), series) for known, series in by_epochs.items()]
    guides, panels = list(_marked_periods(fit)), list[Panel]()
    for rows, weights, series in sets:
        if len(np.unique(time := model.data.time[rows])) < FEWEST_EPOCHS:
            continue
        found = spectra(time, np.array([*series.values()])[:, rows], weights[rows], periods, _BINS)
        x = Numbers(found.period[::-1], 2e-4, log=True)
        level = Guides([found.threshold], "1% false-alarm level", spec.BLUE, level=True, dashed=True)
        for name, power in zip(series, found.highest, strict=True):
            line = Line(x, Numbers.of(power[::-1], 150), thin=True, readable=True)
            panels.append(Panel(Axis(f"Power of {name}"), [*guides, level, line], 7 if panels else 9))
    caption = (
        "The share of the variance that a sine explains: the highest in each small range of period. "
        "It is a guide to the eye, since the fit searches over Keplerian shapes and weighs correlated noise."
    )
    caption += " Any such noise is taken out of the residuals, which lowers their power." * bool(model.planets)
    return Chart("Periodogram", caption, Axis("Period", "d", log=True, limits=periods), panels) if panels else None


def sky_periodogram(fit: StarFit) -> Chart:
    period, powers = gaia_powers(fit)
    x, year = Numbers(period[::-1], 2e-4, log=True), Guides([YEAR], "a year", spec.GREY, dashed=True)
    lines = {name: Line(x, Numbers.of(power[::-1], 150), thin=True, readable=True) for name, power in powers.items()}
    panels = [
        Panel(Axis(f"Power of the {name}"), [*_marked_periods(fit), year, line], 8) for name, line in lines.items()
    ]
    caption = "The share of a single star's χ² that a circular orbit removes. Near a year, the parallax competes."
    return Chart("Periodogram of the positions", caption, Axis("Period", "d", True, (period[-1], period[0])), panels)


def _marked_periods(fit: StarFit) -> Iterator[Guides]:
    tables: dict[str, list[dict[str, Any]]] = fit.tables
    if planets := tables.get("planets"):
        periods, numbers = ([row[name] for row in planets] for name in ("period", "planet"))
        yield Guides(periods, "orbits", spec.VERMILION, names=numbers)
    if candidates := tables.get("candidates"):
        yield Guides([row["period"] for row in candidates], "other signals", spec.ORANGE, dashed=True)
    if rotation := [row["value"] for row in tables.get("noise", []) if row["parameter"] == "rotation_period"]:
        yield Guides(rotation, "rotation", spec.GREEN, dashed=True)


def k_limits(fit: StarFit, completeness: Sequence[dict[str, Any]]) -> Chart | None:
    """With the star's rows of completeness.csv, if it has any."""
    tables: dict[str, list[dict[str, Any]]] = fit.tables
    draws, planets, layers = thinned(flat_draws(fit), _DRAWS), tables.get("planets", []), list[spec.Layer]()
    which = "A further body" if planets else "A planet"
    caption = f"{which} on a circular orbit in the shaded region is ruled out at 95%."
    if limits := tables.get("limits"):
        x = _logs([row[end] for row in limits for end in ("period_lo", "period_hi")])
        y = _logs(np.repeat(np.array([row["k_limit"] for row in limits], float), 2))
        layers.append(Line(x, y, "95% limit", spec.BLUE, readable=True, shaded_above=True))
    else:
        caption = "These data set no limit on K."
    for percent in (50, 90) if completeness else ():
        x, y = (_logs([row[name] for row in completeness]) for name in ("period", f"k_{percent}"))
        layers.append(Line(x, y, f"{percent}% complete", spec.INK, dashed=percent == 90, readable=True))
    if completeness:
        count = sum(row["n_injections"] for row in completeness)
        caption += f" Completeness is the share of {count:,} injected planets that the search would have reported."
    if draws["period"].size and (not planets or draws["mode"].any()):
        group = Group("posterior draws" if planets else "draws, if there is a companion", spec.ORANGE)
        layers.append(Points(Rows([group]), _logs(draws["k"].ravel()), _logs(draws["period"].ravel()), size=1.6))
    if not layers:
        return None
    listed = (("candidates", Group("other signals", spec.GREY, 2, True)), ("planets", Group("orbits", spec.VERMILION)))
    for table, group in listed:
        if rows := [row for row in tables.get(table, []) if row.get("k") and not row.get("k_limit")]:
            x, y = (Numbers(np.array([row[name] for row in rows]), 1e-6, log=True) for name in ("period", "k"))
            layers.append(Points(Rows([group]), y, x, size=5))
    panel = Panel(Axis("K", velocity_unit(fit.summary["rv_unit"]), log=True), layers)
    return Chart("Limits on K" + " and completeness" * bool(completeness), caption, Axis("Period", "d", True), [panel])


def _logs(values: Any) -> Numbers:
    return Numbers(np.asarray(values, float), 2e-3, log=True)
