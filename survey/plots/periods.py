"""Figures with period on the horizontal axis."""

from typing import Any

import numpy as np

from fit import Prior, StarFit
from fit.stats.periodogram import false_alarm_level, sine_power
from survey.plots.curves import LeadingMode, flat_draws, thinned
from survey.plots.sky_spectra import sky_periods
from survey.plots.style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    VERMILION,
    Figure,
    new_figure,
    plain_log_ticks,
    say,
)
from survey.summaries import velocity_unit

_OVERSAMPLING = 6
_MOST_FREQUENCIES = 1_000_000
_FEWEST_EPOCHS = 5
_SHOWN_PERIODS = 3000
_FALSE_ALARM = 0.01


def periodogram(fit: StarFit) -> Figure:
    """Lomb–Scargle power of the data less their offsets, and of the residuals, with the period modes marked.

    A star with astrometry alone gets its `sky_periods`.

    Args:
        fit: One star's result, from `fit_one` or from a run.
    """
    if fit.astrometric and not fit.summary["n_obs"]:
        return sky_periods(fit)
    model, figure = LeadingMode(fit), new_figure(4.2)
    modes: list[dict[str, Any]] = fit.tables.get("modes", [])
    periods = [row["period"] for row in modes]
    shortest = min([float(row["period_lo"] or 0) for row in fit.tables.get("limits", [])] or [0.5])
    if model.data.double_lined:  # whose limits are of orbits around it
        shortest = min(shortest, Prior.parse(fit.priors["planets"][0]["period"]).quantile(1e-3).item())
    shortest = min([shortest, model.data.baseline / 4, *(0.8 * period for period in periods)])
    longest = max([3 * model.data.baseline, *(1.5 * period for period in periods)])
    # Star 2 of a binary is turned over and scaled, so that the two do not cancel.
    gain = np.where(model.component == 2, -np.median(model.draws.get("q", 1.0)), 1.0)
    series = {"data": model.velocity * gain} | ({"residuals": model.residual} if model.planets else {})
    panels = figure.subplots(len(series), sharex=True, squeeze=False)[:, 0]
    if np.sum(~model.is_outlier) >= _FEWEST_EPOCHS:
        shown, powers, threshold = _spectra(model, np.array([*series.values()]), shortest, longest)
        for axes, power in zip(panels, powers, strict=True):
            axes.plot(shown, power, color=INK, linewidth=0.6)
            axes.axhline(threshold, color=BLUE, linestyle="--", linewidth=0.8, label="1% false-alarm probability")
    else:
        for axes in panels:
            axes.text(0.5, 0.5, "Too few epochs for a periodogram", ha="center", color=GREY, transform=axes.transAxes)
    for axes, label in zip(panels, series, strict=True):
        axes.set(xscale="log", xlim=(shortest, longest), ylabel=f"Power of {label}\n(share of variance)")
        axes.set_ylim(0, 1.15 * axes.get_ylim()[1])

    top, where = panels[0], panels[0].get_xaxis_transform()
    found = [row for row in modes if row["mode"] == 0 and model.planets]
    for row in found:
        top.axvline(row["period"], color=VERMILION, linewidth=3, alpha=0.3, zorder=0)
        top.text(row["period"], 1.02, str(row["planet"]), color=VERMILION, ha="center", transform=where)
    if others := [row["period"] for row in modes if row not in found]:
        label = "other period modes" if found else "periods that a companion could have"
        top.plot(others, [0.96] * len(others), "v", color=ORANGE, markersize=5, transform=where, label=label)
    if found:
        top.plot([], [], color=VERMILION, linewidth=3, alpha=0.3, label="orbits")
    if (keys := top.get_legend_handles_labels())[0]:
        figure.legend(*keys, loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    panels[-1].set_xlabel("Period (d)")
    plain_log_ticks(panels[-1].xaxis)
    return figure


def _spectra(
    model: LeadingMode, series: np.ndarray, shortest: float, longest: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The periods to draw, the power of each series at them, and the false-alarm level."""
    keep = ~model.is_outlier
    time, series, weights = model.data.time[keep] - model.data.time[0], series[:, keep], model.scatter[keep] ** -2
    side = int(np.clip(_OVERSAMPLING * model.data.baseline / shortest, 1000, _MOST_FREQUENCIES) ** 0.5) + 1
    step = (1 / shortest - 1 / longest) / (side**2 + 50)
    # Even steps in frequency are coarse at long periods, so the first fifty give way to a finer grid.
    turn = 1 / longest + 50 * step
    grids = [
        (np.geomspace(1 / longest, turn, 300, endpoint=False), np.zeros(1)),
        (turn + step * side * np.arange(side), step * np.arange(side)),
    ]
    frequency = np.concatenate([np.add.outer(*grid).ravel() for grid in grids])
    power = np.hstack([sine_power(time, series, weights, *grid) for grid in grids])
    # The extremes of each run of neighbours look the same as all of them, and keep a PDF small.
    starts = np.unique(np.searchsorted(frequency, np.geomspace(frequency[0], frequency[-1], _SHOWN_PERIODS)[:-1]))
    extremes = np.dstack([extreme.reduceat(power, starts, axis=1) for extreme in (np.minimum, np.maximum)])
    threshold = false_alarm_level(time, weights, frequency[-1], _FALSE_ALARM)
    return np.repeat(1 / frequency[starts], 2), extremes.reshape(len(series), -1), threshold


def k_limits(fit: StarFit) -> Figure:
    """The 95% upper limit on K of a further planet on a circular orbit, with the fit's own draws of period and K.

    Args:
        fit: One star's result, from `fit_one` or from a run.
    """
    draws, figure = thinned(flat_draws(fit), 2000), new_figure(3.6)
    axes = figure.subplots()
    limits: list[dict[str, Any]] = fit.tables.get("limits", [])
    if "k" not in draws or not (limits or draws["period"].size):
        say(axes, "These data set no limit on K")
        return figure
    axes.set(xscale="log", yscale="log", xlabel="Period (d)", ylabel=f"K ({velocity_unit(fit.summary['rv_unit'])})")
    if draws["period"].size:
        label = "posterior draws" if fit.summary["n_planets"] else "draws, if there is a companion"
        axes.plot(draws["period"].ravel(), draws["k"].ravel(), ".", color=ORANGE, ms=2, label=label, rasterized=True)
    if planets := fit.tables.get("planets"):
        period, k = (np.array([row[name] for row in planets]) for name in ("period", "k"))
        axes.plot(period, k, "o", color=VERMILION, markeredgecolor=INK, label="orbits")
    if limits:
        edges, heights = [limits[0]["period_lo"], *(row["period_hi"] for row in limits)], [r["k_limit"] for r in limits]
        label = "95% limit on a further orbit" if planets else "95% limit on a planet"
        axes.stairs(heights, edges, baseline=None, color=BLUE, linewidth=1.5, label=label)
        low, high = axes.get_ylim()
        axes.stairs(heights, edges, baseline=2 * high, fill=True, color=BLUE, alpha=0.1)
        axes.set_ylim(low / 2, 2 * high)
    plain_log_ticks(axes.xaxis)
    plain_log_ticks(axes.yaxis)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    return figure
