"""Orbits and paths on the sky, with north up and east to the left."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.lines import Line2D

from fit import InputError, RelativeAstrometry, StarFit
from fit.astrometry import paths
from fit.summary.kinds import orbit_heading, orbit_kinds
from survey.error_ellipses import covariances
from survey.plots.orbits import add_legend
from survey.plots.sky_draws import (
    ORBIT_DRAWS,
    ellipses,
    listed_transits,
    positions_of,
    seen_orbits,
    shapes,
    star_terms,
    transit_scatter,
)
from survey.plots.style import BLUE, GREY, INK, ORANGE, SHAPES, Figure, literal, new_figure


def sky_orbit(fit: StarFit, planet: int | None = None) -> Figure:
    """Draws of an orbit on the sky, with the circular and the eccentric apart, and the positions that were measured.

    An imaged companion has a close-up of its arc too. A Gaia star has its whole path, and if it has no orbit, its
    acceleration or else its parallax. Each transit is put off the likeliest draw by its residual, along its scan.

    Args:
        fit: The result of a star with astrometry, from `fit_one` or from a run.
        planet: Which orbit, counted from 1. By default, the first that the positions show.
    """
    figure = new_figure(4.6)
    keys = _draw_pair(figure.subplots(1, 2), fit, planet)
    figure.suptitle(literal(fit.name), x=0.02, ha="left")
    add_legend(figure, keys)
    return figure


def sky_panels(fits: dict[str, StarFit]) -> Figure:
    """A row like `sky_orbit` for each of several `fits` of one star, by its label."""
    figure, keys = new_figure(3.6 * len(fits) + 0.6), dict[str, Any]()
    for (label, fit), panels in zip(fits.items(), figure.subplots(len(fits), 2, squeeze=False), strict=True):
        # Each fit has its own share of circular draws.
        keys |= {name.partition(" (")[0]: key for name, key in _draw_pair(panels, fit, None).items()}
        panels[0].set_title(label, loc="left", fontweight="bold")
    add_legend(figure, keys)
    return figure


def _draw_pair(panels: np.ndarray, fit: StarFit, planet: int | None) -> dict[str, Any]:
    positions, seen, (left, right) = positions_of(fit), seen_orbits(fit), panels
    if not fit.astrometric:
        raise InputError(f"{fit.name} has no draws to plot: {fit.summary.get('message')}")
    if planet is not None and planet - 1 not in seen:
        raise InputError(f"the positions of {fit.name} show no orbit of a planet {planet}")
    chosen = planet - 1 if planet else min(seen, default=None)
    if isinstance(positions, RelativeAstrometry):
        return _imaged(left, right, fit, positions, chosen or 0)
    return _gaia(left, right, fit, chosen)


def _imaged(whole: Axes, arc: Axes, fit: StarFit, images: RelativeAstrometry, planet: int) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    places, (variances, directions) = np.array([images.ra, images.dec]), np.linalg.eigh(covariances(images))
    for axes in whole, arc:
        orbits = _draw_orbits(axes, fit, planet, keys)
        (keys["star"],) = axes.plot(0, 0, "*", color=ORANGE, markeredgecolor=INK, mew=0.5, markersize=11, zorder=5)
        (keys["images, with 1σ ellipses"],) = axes.plot(*places, "o", color=INK, markersize=2.5, zorder=4)
    (wide, high), turns = 2 * np.sqrt(variances.T), np.degrees(np.arctan2(directions[:, 1, 0], directions[:, 0, 0]))
    style: dict[str, Any] = {"facecolors": "none", "edgecolors": INK, "linewidths": 0.8, "zorder": 4}
    arc.add_collection(
        EllipseCollection(wide, high, turns, units="xy", offsets=places.T, offset_transform=arc.transData, **style)
    )
    # A few vast orbits would shrink the rest to a dot.
    ends = np.percentile(orbits.min(axis=2), 15, axis=1), np.percentile(orbits.max(axis=2), 85, axis=1)
    _frame(whole, np.column_stack([*ends, places]), "The whole orbit")
    reach = 1.5 * np.array([images.ra_error, images.dec_error])
    _frame(arc, np.hstack([places - reach, places + reach]), "The observed arc")
    return keys


def _gaia(whole: Axes, part: Axes, fit: StarFit, planet: int | None) -> dict[str, Any]:
    best, scans = np.array([paths.best_draw(fit)]), paths.scan_fit(fit)
    time, keys = scans.transits.time, dict[str, Any]()
    fine = np.linspace(time[0], time[-1], 700)
    measured, curve = (star_terms(fit, scans.transits, times, best) for times in (time, fine))
    path, places = (
        sum(terms.values(), paths.sky_offsets(fit, t, draws=best)) for terms, t in ((curve, fine), (measured, time))
    )
    (keys["likeliest draw"],) = whole.plot(*path[:, 0], color=GREY, linewidth=0.8)
    placed = _draw_transits(whole, fit, scans, places[:, 0], keys)
    _frame(whole, np.hstack([path[:, 0], placed]), "The path" if "parallax" in curve else "The path, less the parallax")

    if planet is not None:
        curves, places = _draw_orbits(part, fit, planet, keys), paths.sky_offsets(fit, time, planet + 1, best)
        (keys["centre of mass"],) = part.plot(0, 0, "+", color=INK, markersize=9)
        title = f"{orbit_heading(orbit_kinds(fit.tables), planet + 1)}: the photocentre's orbit"
    else:
        term = (
            "acceleration"
            if "acceleration" in str(fit.summary["astrometry"]) or "parallax" not in curve
            else "parallax"
        )
        leading = np.flatnonzero(fit.draws["mode"] == 0)
        some = leading[:: max(len(leading) // 20, 1)]
        curves, places = star_terms(fit, scans.transits, fine, some)[term], measured[term]
        keys["draws"] = _draw_lines(part, curves, BLUE, "solid")
        title = "Less the proper motion" + " and the parallax" * (term == "acceleration")
    placed = _draw_transits(part, fit, scans, places[:, 0], keys)
    ends = np.median(curves.min(axis=2), axis=1), np.median(curves.max(axis=2), axis=1)
    _frame(part, np.column_stack([*ends, placed]), title)
    return keys


def _draw_orbits(axes: Axes, fit: StarFit, planet: int, keys: dict[str, Any]) -> np.ndarray:
    """Returns them, as (east and north, draw, point)."""
    drawn = []
    for shape in shapes(fit, planet):
        drawn.append(ellipses(fit, planet, shape.some(ORBIT_DRAWS)))
        keys[shape.label] = _draw_lines(axes, drawn[-1], *SHAPES[shape.name])
    return np.concatenate(drawn, axis=1)


def _draw_lines(axes: Axes, curves: np.ndarray, colour: str, line: Any) -> Line2D:
    """Returns a key that is not as pale as they are."""
    segments = list(curves.transpose(1, 2, 0))
    axes.add_collection(LineCollection(segments, colors=colour, linestyles=line, linewidths=0.7, alpha=0.4))
    return Line2D([], [], color=colour, linestyle=line)


def _draw_transits(
    axes: Axes, fit: StarFit, scans: paths.ScanFit, model: np.ndarray, keys: dict[str, Any]
) -> np.ndarray:
    """Each beside its place in the `model`. Returns the places of those that are not outliers."""
    along, wild = np.array([scans.transits.east, scans.transits.north]), listed_transits(fit, scans.transits)
    places, error = model + scans.residual * along, transit_scatter(fit, scans.transits) * along
    bars = np.array([places - error, places + error]).transpose(2, 0, 1)
    axes.add_collection(LineCollection(list(bars), colors=INK, linewidths=0.6, zorder=3))
    (keys["transits, ±1σ along the scan"],) = axes.plot(*places, "o", color=INK, markersize=2, zorder=4)
    if wild.any():
        (keys["outlier"],) = axes.plot(*places[:, wild], "o", color=INK, markersize=8, fillstyle="none", zorder=4)
    return np.hstack([(places + sign * error)[:, ~wild] for sign in (-1, 1)])


def _frame(axes: Axes, points: np.ndarray, title: str) -> None:
    """A square around the `points`, which are (east and north, point)."""
    (east, north), half = (points.min(axis=1) + points.max(axis=1)) / 2, 0.56 * np.ptp(points, axis=1).max()
    axes.set(xlim=(east + half, east - half), ylim=(north - half, north + half), aspect="equal")
    axes.set(xlabel="East (mas)", ylabel="North (mas)")
    axes.set_title(title, loc="left", fontsize="medium")
    axes.locator_params(nbins=6)
