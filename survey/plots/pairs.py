"""Corner plots, for groups of draws in which an element may be fixed or undefined."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter, map_coordinates

from survey.plots.curves import Draws
from survey.plots.style import Figure, say
from survey.summaries import velocity_unit

_BINS = 24
_FEWEST_FOR_CONTOURS = 300


class Group(NamedTuple):
    label: str
    draws: Draws
    colour: str
    weight: float = 1.0  # the area of its histograms
    line: Any = "solid"


def shifted(values: np.ndarray, symbol: str, unit: str) -> tuple[float, str]:
    """A round number to subtract so that ticks are short, and the axis's label."""
    spread, middle = float(np.ptp(values)), float(np.median(values))
    if not 0 < spread < 0.02 * abs(middle):
        return 0.0, f"{symbol} ({unit})"
    decimals = max(-int(np.floor(np.log10(spread))), 0)
    origin = round(middle, decimals)
    return origin, f"{symbol} {'−' if origin > 0 else '+'} {abs(origin):.{decimals}f} ({unit})"


def pair_plot(groups: list[Group], planet: int, unit: object, title: str) -> Figure:
    """`planet` counts from 0."""
    return corner_plot(groups, _columns(groups, planet, velocity_unit(unit)), title)


def corner_plot(groups: list[Group], columns: dict[str, list[np.ndarray]], title: str) -> Figure:
    """`columns` has each group's values, by label. Contours hold 68% and 95% of each group."""
    figure, size = Figure(figsize=(7.5, 7.5)), len(columns)
    figure.text(0.97, 0.97, title, ha="right", va="top", fontsize="large")
    if not columns:
        say(figure.subplots(), "Every element is fixed")
        return figure
    grid = figure.add_gridspec(size, size, left=0.12, bottom=0.11, right=0.97, top=0.98, wspace=0.07, hspace=0.07)
    ranges = {label: _range(parts) for label, parts in columns.items()}
    for row, (y_label, ys) in enumerate(columns.items()):
        for column, (x_label, xs) in enumerate(list(columns.items())[: row + 1]):
            axes = figure.add_subplot(grid[row, column], xlim=ranges[x_label])
            for group, x, y in zip(groups, xs, ys, strict=True):
                if row == column:
                    _histogram(axes, group, x, ranges[x_label])
                else:
                    _cloud(axes, group, x, y, (ranges[x_label], ranges[y_label]))
            if row != column:
                axes.set_ylim(ranges[y_label])
            # Unlabelled ticks are left out: they take most of the time that a corner plot needs.
            for axis, label, shown in (
                (axes.xaxis, x_label, row == size - 1),
                (axes.yaxis, y_label, column == 0 < row),
            ):
                axis.set_major_locator(MaxNLocator(3, prune="both", min_n_ticks=3))
                axis.set_label_text(label if shown else "", fontsize="small")
                if not shown:
                    axis.set_ticks([])
            axes.ticklabel_format(style="plain", useOffset=False)
            axes.tick_params(labelsize="x-small")
            axes.tick_params(axis="x", labelrotation=45 if size < 7 else 90)
    figure.align_labels()
    keys = [Line2D([], [], color=group.colour, linestyle=group.line, label=group.label) for group in groups]
    if any(group.label for group in groups):
        figure.legend(handles=keys, loc="upper right", bbox_to_anchor=(0.98, 0.92), frameon=False)
    return figure


def _columns(groups: list[Group], planet: int, unit: str) -> dict[str, list[np.ndarray]]:
    """Each group's values of the elements that vary, by label. A circular orbit has no ω."""
    columns = {}
    named = (("period", "P", "d"), ("tc", "Tc", "d"), ("k", "K", unit))
    for name, symbol, own_unit in named:
        parts = [group.draws[name][:, planet] for group in groups]
        if varies(np.concatenate(parts)):
            origin, label = shifted(np.concatenate(parts), symbol, own_unit)
            columns[label] = [part - origin for part in parts]
    if not planet and "q" in groups[0].draws and varies(np.concatenate(q := [each.draws["q"] for each in groups])):
        columns["q"] = q
    e, omega = ([group.draws[name][:, planet] for group in groups] for name in ("e", "omega"))
    if varies(np.concatenate(e)):
        columns["e"] = e
    if varies(np.concatenate(omega)[eccentric := np.concatenate(e) > 0]):
        degrees = about_its_centre(np.where(eccentric, np.degrees(np.concatenate(omega)), np.nan))
        columns["ω of the star (deg)"] = np.split(degrees, np.cumsum([len(part) for part in e])[:-1])
    return columns


def about_its_centre(degrees: np.ndarray) -> np.ndarray:
    """Draws of an angle, within half a turn of their mean, which is from 0 to 360."""
    centre = np.degrees(np.angle(np.nansum(np.exp(1j * np.radians(degrees))))) % 360
    return centre + (degrees - centre + 180) % 360 - 180


def varies(values: np.ndarray) -> bool:
    return bool(values.size and np.ptp(values) > 1e-13 * np.abs(values).max())


def _range(parts: list[np.ndarray]) -> tuple[float, float]:
    values = np.concatenate(parts)
    low, high = np.nanpercentile(values, [0.2, 99.8])
    if low == high:
        low, high = np.nanmin(values), np.nanmax(values)
    return low - 0.06 * (high - low), high + 0.06 * (high - low)


def _histogram(axes: Axes, group: Group, x: np.ndarray, limits: tuple[float, float]) -> None:
    if varies(known := x[np.isfinite(x)]):
        counts, edges = np.histogram(known, _BINS, limits)
        axes.stairs(group.weight * counts / len(x), edges, color=group.colour, linestyle=group.line)
    elif known.size:
        axes.axvline(known[0], color=group.colour, linestyle=group.line)


def _cloud(axes: Axes, group: Group, x: np.ndarray, y: np.ndarray, limits: tuple) -> None:
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    step = len(x) // 1500 + 1
    axes.plot(x[::step], y[::step], ".", color=group.colour, markersize=2, alpha=0.3, mew=0, rasterized=True)
    if len(x) < _FEWEST_FOR_CONTOURS or not (varies(x) and varies(y)):
        return
    # A group that fills little of the panel would be smoothed to many times its width.
    own = [_range([values]) for values in (x, y)]
    extent = [part if np.ptp(part) < np.ptp(whole) / 3 else whole for part, whole in zip(own, limits, strict=True)]
    counts, x_edges, y_edges = np.histogram2d(x, y, _BINS, extent)
    density = gaussian_filter(counts, 1.0)
    centres = [(edges[1:] + edges[:-1]) / 2 for edges in (x_edges, y_edges)]
    # Levels come from the draws, because the smoothed density is wider than they are.
    cells = [(values - grid[0]) / (grid[1] - grid[0]) for values, grid in zip((x, y), centres, strict=True)]
    at_draws = map_coordinates(density, cells, order=1)
    levels = np.unique(np.quantile(at_draws, [0.05, 0.32]))
    axes.contour(*centres, density.T, levels, colors=group.colour, linewidths=0.9, linestyles=group.line)
