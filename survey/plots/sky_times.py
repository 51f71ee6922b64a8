"""Positions on the sky against time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fit import RelativeAstrometry, StarFit
from fit.astrometry import paths
from fit.astrometry.projections import Projections
from survey.error_ellipses import polar_errors
from survey.plots.orbits import add_legend, time_axis
from survey.plots.sky_draws import listed_transits, positions_of, seen_orbits, shapes, transit_scatter
from survey.plots.style import BLUE, INK, SHAPES, Figure, literal, new_figure

_BAND_DRAWS = 400
_BEYOND = 0.3  # of the baseline, on each side


def positions(fit: StarFit) -> Figure:
    """The astrometry against time, with its residuals from the likeliest draw. A star that failed has its data alone.

    An imaged companion has its separation and position angle, with the 68% bands of the circular and the eccentric
    draws. A Gaia star has its places along the scans, less its position, proper motion and parallax.

    Args:
        fit: The result of a star with astrometry, from `fit_one` or from a run.
    """
    data, figure = positions_of(fit), new_figure(4.8)
    origin, time_label = time_axis(data)
    if isinstance(data, RelativeAstrometry):
        keys = _images(figure, fit, data, origin)
    else:
        keys = _transits(figure, fit, Projections.of(data), origin)
    for axes in figure.axes[-1 if data.kind == "gaia" else -2 :]:
        axes.set_xlabel(time_label)
    figure.suptitle(literal(fit.name), x=0.02, ha="left")
    add_legend(figure, keys)
    return figure


def _images(figure: Figure, fit: StarFit, images: RelativeAstrometry, origin: float) -> dict[str, Any]:
    grid = figure.subplots(
        1 + fit.astrometric, 2, sharex=True, squeeze=False, height_ratios=(3, 1)[: 1 + fit.astrometric]
    )
    values, keys = np.array([images.separation, np.unwrap(images.angle, period=360)]), dict[str, Any]()
    errors = scatter = np.array(polar_errors(images))
    if fit.astrometric:
        jitter = np.median(fit.draws["astrometric_jitter"])
        scatter = np.hypot(errors, [jitter + 0 * values[0], np.degrees(jitter / values[0])])
        residuals = values - _polar(paths.sky_offsets(fit, images.time, draws=[paths.best_draw(fit)]))[:, 0]
        residuals[1] = (residuals[1] + 180) % 360 - 180
        margin = max(_BEYOND * images.baseline, 365)
        time = np.linspace(images.time[0] - margin, images.time[-1] + margin, 400)
        values[1], keys = _draw_bands(grid[0], fit, images, time, origin)
        for axes, unit, *columns in zip(grid[1], ("mas", "deg"), residuals, errors, scatter, strict=True):
            _draw_points(axes, images.time - origin, *columns)
            axes.axhline(0, color=INK, linewidth=0.8)
            axes.set(ylabel=f"O − C ({unit})", xlim=time[[0, -1]] - origin)
    labels = "Separation (mas)", "Position angle (deg)"
    for axes, label, *columns in zip(grid[0], labels, values, errors, scatter, strict=True):
        keys["images"] = _draw_points(axes, images.time - origin, *columns)
        axes.set_ylabel(label)
    return keys


def _draw_bands(
    panels: np.ndarray, fit: StarFit, images: RelativeAstrometry, time: np.ndarray, origin: float
) -> tuple[np.ndarray, dict[str, Any]]:
    """Returns the images' angles, on the turns that the orbit has made since the first; and the legend's keys."""
    keys, first, angles = dict[str, Any](), np.searchsorted(time, images.time[0]), images.angle
    for shape in sorted(shapes(fit, seen_orbits(fit)[0]), key=lambda shape: shape.share):
        curves = _polar(paths.sky_offsets(fit, time, draws=shape.some(_BAND_DRAWS)))
        curves[1] -= 360 * np.round((curves[1, :, first, None] - images.angle[0]) / 360)
        colour, line = SHAPES[shape.name]
        for axes, (low, middle, high) in zip(
            panels, np.percentile(curves, [16, 50, 84], axis=1).swapaxes(0, 1), strict=True
        ):
            band = axes.fill_between(time - origin, low, high, color=colour, alpha=0.25, linewidth=0)
            keys[shape.label] = band, *axes.plot(time - origin, middle, color=colour, linestyle=line, linewidth=1)
        angles = angles + 360 * np.round((np.interp(images.time, time, middle) - angles) / 360)
    return angles, keys


def _polar(offsets: np.ndarray) -> np.ndarray:
    return np.array([np.hypot(*offsets), np.unwrap(np.degrees(np.arctan2(*offsets)), period=360)])


def _transits(figure: Figure, fit: StarFit, transits: Projections, origin: float) -> dict[str, Any]:
    time, error = transits.time - origin, np.sqrt(transits.variance)
    if not fit.astrometric:
        axes = figure.add_subplot(ylabel="Along the scan (mas)")
        return {"transits": _draw_points(axes, time, transits.position, error, error)}
    scans, scatter, wild = paths.scan_fit(fit), transit_scatter(fit, transits), listed_transits(fit, transits)
    acceleration = [fit.draws[name].flat[paths.best_draw(fit)] for name in ("accel_ra", "accel_dec")]
    signal = scans.orbits + transits.star_basis()[:, -2:] @ acceleration
    panels = {"O − C (mas)": scans.residual}
    if signal.any():
        panels = {"Along the scan, less proper\nmotion and parallax (mas)": scans.residual + signal} | panels
    keys: dict[str, Any] = {}
    grid = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=(2, 1)[: len(panels)])[:, 0]
    for axes, (label, values) in zip(grid, panels.items(), strict=True):
        keys["transits"] = _draw_points(axes, time, values, error, scatter)
        if wild.any():
            (keys["outlier"],) = axes.plot(time[wild], values[wild], "o", color=INK, markersize=9, fillstyle="none")
        axes.axhline(0, color=INK, linewidth=0.8)
        axes.set_ylabel(label)
    if signal.any():
        (keys["likeliest draw"],) = grid[0].plot(time, signal, "_", color=BLUE, markersize=11, zorder=1)
    return keys


def _draw_points(axes: Axes, x: np.ndarray, y: np.ndarray, error: np.ndarray, scatter: np.ndarray) -> Any:
    """Dark bars are the stated errors, and pale ones add the jitter."""
    for size, colour in (scatter, "#C8C8C8"), (error, INK):
        axes.vlines(x, y - size, y + size, color=colour, linewidth=0.8, zorder=2)
    return axes.plot(x, y, "o", color=INK, markersize=3, zorder=3)[0]
