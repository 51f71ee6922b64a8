"""A light curve against phase: the whole orbit, and each eclipse."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fit import StarFit
from survey.plots.eclipse_curves import Ephemeris
from survey.plots.fluxes import PPT, RESIDUAL_LABEL, by_band, draw_fluxes, photometry_of
from survey.plots.orbits import add_legend
from survey.plots.style import INK, Figure, literal, new_figure
from survey.summaries import with_errors

_MARGIN = 1.2  # of an eclipse's window
_FEWEST_IN_BIN = 4


def light_fold(fit: StarFit) -> Figure:
    """The flux over its baseline through one orbit, with the best fit and the residuals. Phase 0 is t0.

    Args:
        fit: An eclipsing binary's result, from `fit_one` or from a run.
    """
    orbit, figure = Ephemeris(fit), new_figure(4.8)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    start = (orbit.conjunctions[1] - 1) / 2  # midway between the eclipses, so that neither is cut
    keys = _draw_phases(top, bottom, fit, orbit, (start, start + 1), 0.0, 1.0, 100)
    row: dict[str, Any] = fit.tables["binaries"][0]
    period = with_errors(row["period"], row["period_lo"], row["period_hi"]).replace("-", "−")
    top.set_title(f"{literal(fit.name, 40)}: P = {period} d", loc="left")
    top.set_ylabel("Relative flux")
    bottom.set(xlabel="Phase from t0 (orbits)", ylabel=RESIDUAL_LABEL)
    figure.align_ylabels()
    add_legend(figure, keys)
    return figure


def eclipse_closeups(fit: StarFit) -> Figure:
    """Both eclipses, each on its own scale, with the best fit and the residuals.

    Args:
        fit: An eclipsing binary's result, from `fit_one` or from a run.
    """
    orbit, figure, keys = Ephemeris(fit), new_figure(4.8), dict[str, Any]()
    grid = figure.subplots(2, 2, sharex="col", height_ratios=(3, 1))
    grid[1, 1].sharey(grid[1, 0])
    blur = max(photometry_of(fit).exposures) / orbit.period * np.array([-0.5, 0.5])
    unit, a_day = ("Hours", 24.0) if np.ptp(orbit.windows) * orbit.period < 3 else ("Days", 1.0)
    for star, (top, bottom) in enumerate(grid.T):
        middle = orbit.conjunctions[star]
        start, end = middle + _MARGIN * orbit.windows[star] + blur
        keys |= _draw_phases(top, bottom, fit, orbit, (start, end), middle, a_day * orbit.period, 30)
        top.set_title(f"Star {star + 1} behind, at phase {middle:.4g}", loc="left", fontsize="medium")
        top.ticklabel_format(useOffset=False)
        bottom.set_xlabel(f"{unit} from conjunction")
    grid[0, 0].set_ylabel("Relative flux")
    grid[1, 0].set_ylabel(RESIDUAL_LABEL)
    figure.align_ylabels()
    add_legend(figure, keys)
    return figure


def _draw_phases(
    top: Axes,
    bottom: Axes,
    fit: StarFit,
    orbit: Ephemeris,
    limits: tuple[float, float],
    origin: float,
    scale: float,
    bins: int,
) -> dict[str, Any]:
    """The phases within `limits`, drawn at (phase − `origin`) × `scale`. Returns the legend's keys."""
    light, (start, end) = photometry_of(fit), limits
    phase, flux = orbit.phase(light.time, start), light.flux / fit.light["baseline"]
    x, shown, residual = (phase - origin) * scale, fit.light["used"] & (phase <= end), PPT * (flux - fit.light["model"])
    keys = draw_fluxes(top, light, x, flux, shown)
    grid = start + (fit.light["phase"] - start) % 1
    order = np.argsort(grid)[: np.sum(grid <= end)]
    lines = top.plot((grid[order] - origin) * scale, fit.light["curve"][:, order].T, color=INK, linewidth=0.8)
    keys["best fit"] = lines[0]

    draw_fluxes(bottom, light, x, residual, shown)
    bottom.axhline(0, color=INK, linewidth=0.6)
    cell = np.minimum((phase - start) / (end - start) * bins, bins - 1).astype(int)
    for _, own, colour in by_band(light):
        rows = own & shown
        counts = np.bincount(cell[rows])
        if (full := counts >= _FEWEST_IN_BIN).any():
            means = (np.bincount(cell[rows], values[rows])[full] / counts[full] for values in (x, residual))
            fill = colour if len(light.bands) > 1 else "white"
            (keys["binned"],) = bottom.plot(*means, "o", color=INK, markerfacecolor=fill, markersize=3, mew=0.7)
    bottom.set_xlim((start - origin) * scale, (end - origin) * scale)
    return keys
