"""Figures with period on the horizontal axis."""

from typing import Any

import numpy as np

from fit import StarFit
from survey.plots.curves import LeadingMode, flat_draws, thinned
from survey.plots.sky_spectra import sky_periods
from survey.plots.spectra import FEWEST_EPOCHS, shown_periods, spectra, velocity_series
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

_BINS = 3000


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
    (shortest, longest), series = shown_periods(fit, model), velocity_series(model)
    panels = figure.subplots(len(series), sharex=True, squeeze=False)[:, 0]
    if np.sum(~model.is_outlier) >= FEWEST_EPOCHS:
        keep = ~model.is_outlier
        rows = np.array([*series.values()])[:, keep]
        power = spectra(model.data.time[keep], rows, model.scatter[keep] ** -2, (shortest, longest), _BINS)
        for axes, *extremes in zip(panels, power.lowest, power.highest, strict=True):
            axes.plot(np.repeat(power.period, 2), np.column_stack(extremes).ravel(), color=INK, linewidth=0.6)
            axes.axhline(power.threshold, color=BLUE, linestyle="--", linewidth=0.8, label="1% false-alarm probability")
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
