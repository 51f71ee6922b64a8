"""A whole light curve against time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fit import Photometry, StarFit
from survey.plots.eclipse_curves import sector_medians
from survey.plots.fluxes import PPT, RESIDUAL_LABEL, draw_fluxes, photometry_of
from survey.plots.orbits import add_legend, time_axis
from survey.plots.style import INK, VERMILION, Figure, literal, new_figure

_STRETCHES = 4
_LONG_GAP = 0.25  # of the whole span
_BREAK = 0.5  # days without data, across which no baseline is drawn


def light_curve(fit: StarFit) -> Figure:
    """The flux over each sector's median. With a solution: its baseline, the clipped points and the residuals too.

    Args:
        fit: One star's result, from `fit_one` or from a run.
    """
    light = photometry_of(fit)
    origin, time_label = time_axis(light)
    x, stretches = light.time - origin, _stretches(light.time)
    scale, used = sector_medians(light, light.flux), fit.light.get("used", np.ones(len(light), bool))
    series = {"Relative flux": light.flux / scale}
    if fit.light:
        model, baseline = fit.light["model"], fit.light["baseline"]
        level = sector_medians(light, baseline)
        series["Baseline (ppt)"] = PPT * (light.flux / model / level - 1)
        series[RESIDUAL_LABEL] = PPT * (light.flux / baseline - model)
    figure = new_figure(1.2 + 1.5 * len(series) + 0.5 * (not fit.light))
    spans = np.array([np.ptp(x[rows]) for rows in stretches])
    shape = {"height_ratios": (2, 1.3, 1)[: len(series)], "width_ratios": np.maximum(spans, 0.2 * spans.max() or 1)}
    grid = figure.subplots(len(series), len(stretches), sharex="col", sharey="row", squeeze=False, gridspec_kw=shape)
    keys: dict[str, Any] = {}
    for panels, rows in zip(grid.T, stretches, strict=True):
        for axes, values in zip(panels, series.values(), strict=True):
            keys |= draw_fluxes(axes, light, x, values, rows & used)
            axes.locator_params(axis="x", nbins=max(8 // len(stretches), 2))
        if fit.light:
            keys |= _draw_baseline(panels[1], light, x, PPT * (baseline / level - 1), rows)
            panels[2].axhline(0, color=INK, linewidth=0.8)
    for number, (panels, (label, values)) in enumerate(zip(grid, series.items(), strict=True)):
        panels[0].set_ylabel(label)
        limits = panels[0].get_ylim()
        for axes, rows in zip(panels, stretches, strict=True):
            if (clipped := rows & ~used).any():
                style = {"color": VERMILION, "markersize": 3, "mew": 0.7, "rasterized": True}
                (keys[f"clipped ({np.sum(~used):,})"],) = axes.plot(x[clipped], values[clipped], "x", **style)
        if number:  # a flare would flatten the rest
            panels[0].set_ylim(limits)
    grid[0, 0].set_title(literal(fit.name), loc="left")
    grid[-1, (len(stretches) - 1) // 2].set_xlabel(time_label)
    figure.align_ylabels()
    add_legend(figure, keys)
    return figure


def _stretches(time: np.ndarray) -> list[np.ndarray]:
    """The rows of each panel: sectors that are years apart would be slivers on one axis."""
    gaps, span, cuts = np.diff(time), np.ptp(time), []
    for row in np.argsort(-gaps)[: _STRETCHES - 1]:
        if gaps[row] <= _LONG_GAP * span:
            break
        cuts.append(time[row])
        span -= gaps[row]
    place = np.searchsorted(np.sort(cuts), time)
    return [place == n for n in range(len(cuts) + 1)]


def _draw_baseline(axes: Axes, light: Photometry, x: np.ndarray, y: np.ndarray, shown: np.ndarray) -> dict[str, Any]:
    for sector in np.unique(light.sector_index[shown]):
        rows = np.flatnonzero(shown & (light.sector_index == sector))
        steps = np.diff(x[rows], prepend=x[rows[0]])
        breaks = np.flatnonzero(steps > max(_BREAK, 10 * np.median(steps)))
        (line,) = axes.plot(*(np.insert(values[rows], breaks, np.nan) for values in (x, y)), color=INK, linewidth=0.9)
    return {"baseline": line}
