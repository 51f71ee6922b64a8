"""Figures of completeness, of occurrence rates and of the distribution of eccentricities."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from fit.population.eccentricities import Eccentricities
from fit.summary.masses import EARTHS_A_JUPITER
from survey.plots.style import BLUE, GREY, INK, VERMILION, Figure, new_figure, plain_log_ticks, say
from survey.summaries import velocity_unit

_LABELS = {"period": "Period (d)", "a_au": "Semi-major axis (au)", "k": "K (m/s)", "msini_mearth": "m sin i (Earths)"}
_LEGEND = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 4, "frameon": False, "borderaxespad": 0}
_MOST_LABELLED = 8  # bins along either axis


def completeness_map(shares: pd.DataFrame, planets: pd.DataFrame) -> Figure:
    """A survey's completeness, under the planets of the same stars.

    Args:
        shares: From `Completeness.map`.
        planets: The run's `planets` table.
    """
    figure, (x, y), stars = (
        new_figure(4.5, 6.5),
        (str(shares.columns.name), str(shares.index.name)),
        shares.attrs["stars"],
    )
    axes, grid = figure.subplots(), (shares.columns.to_numpy(), shares.index.to_numpy(), shares.to_numpy())
    filled = axes.contourf(*grid[:2], np.minimum(grid[2], 0.9999), np.linspace(0, 1, 11), cmap="Blues_r", alpha=0.75)
    figure.colorbar(filled, label=f"Completeness, mean of {len(stars):,} star{'s' * (len(stars) != 1)}")
    if grid[2].max() > 0.5:
        axes.contour(*grid, [0.5], colors=INK, linewidths=0.8)
        axes.plot([], color=INK, linewidth=0.8, label="50%")
    own = planets[planets["star"].isin(stars)].assign(msini_mearth=lambda rows: rows["msini_mjup"] * EARTHS_A_JUPITER)
    size = float(np.clip(120 / np.sqrt(len(own) + 1), 1.5, 5))
    axes.plot(own[x], own[y], "o", color=VERMILION, mec="white", mew=0.4, ms=size, label=f"orbits ({len(own):,})")
    _logarithmic(axes, _LABELS[x], _LABELS[y])
    axes.legend(**_LEGEND)
    return figure


def star_completeness(injections: pd.DataFrame, table: pd.DataFrame) -> Figure:
    """One star's injections, with the K at which 50% and 90% are recovered.

    Args:
        injections: From `Completeness.injections`.
        table: That star's rows of `Completeness.table`.
    """
    figure = new_figure(4.0, 6.0)
    axes, found = figure.subplots(), injections["recovered"]
    for rows, marker, colour, label in ((found, "o", BLUE, "recovered"), (~found, "x", GREY, "missed")):
        axes.plot(injections["period"][rows], injections["k"][rows], marker, color=colour, ms=2.5, mew=0.6, label=label)
    for percent, style in ((50, "-"), (90, "--")):
        axes.plot(table["period"], table[f"k_{percent}"], style, color=INK, linewidth=1.2, label=f"{percent}%")
    _logarithmic(axes, _LABELS["period"], f"K ({velocity_unit(table['rv_unit'].iloc[0])})")
    axes.legend(**_LEGEND)
    return figure


def occurrence_rates(occurrence: pd.DataFrame) -> Figure:
    """The planets for every 100 stars in each bin, with the 68% interval or else the 95% upper limit.

    Args:
        occurrence: The table of that name, from `fit_population`.
    """
    figure, (x, y) = new_figure(4.8, 6.5), (name.removesuffix("_lo") for name in occurrence.columns[[0, 2]])
    axes = figure.subplots()
    edges = [np.union1d(occurrence[f"{name}_lo"], occurrence[f"{name}_hi"]) for name in (x, y)]
    rates = 100 * occurrence["rate"].to_numpy(float).reshape(len(edges[0]) - 1, -1).T
    known = rates[np.isfinite(rates)] if np.isfinite(rates).any() else np.ones(1)
    norm = LogNorm(known.min() / 1.5, known.max() * 1.5)
    mesh = axes.pcolormesh(*edges, rates, cmap="Blues", norm=norm, alpha=0.6, edgecolors=GREY, linewidth=0.4)
    plain_log_ticks(figure.colorbar(mesh, label="Planets for every 100 stars").ax.yaxis)
    for _, row in occurrence.iterrows() if max(map(len, edges)) <= _MOST_LABELLED + 1 else ():
        across, up = (np.sqrt(row[f"{name}_lo"] * row[f"{name}_hi"]) for name in (x, y))
        axes.text(across, up, _in_figures(row), ha="center", va="center", fontsize=8, color=INK)
        if row[["message", "rate_limit"]].notna().all():
            axes.set_title("* Much of the bin is hardly seen", loc="left", fontsize=8)
    _logarithmic(axes, _LABELS[x], _LABELS[y])
    return figure


def _in_figures(row: pd.Series) -> str:
    rate, low, high, limit = (
        f"{float(f'{100 * row[name]:.2g}'):g}" for name in ("rate", "rate_lo", "rate_hi", "rate_limit")
    )
    mark = "*" * pd.notna(row["message"])
    if pd.isna(row["rate"]):
        return "not seen" if pd.isna(row["rate_limit"]) else f"< {limit}{mark}"
    return f"{rate}{mark}\n({low} to {high})"


def eccentricity_distribution(eccentricities: Eccentricities | None) -> Figure:
    """The share of planets up to each eccentricity. At zero, that is the circular share.

    Args:
        eccentricities: Those of a `PopulationFit`.
    """
    figure = new_figure(4.0, 6.0)
    axes, e = figure.subplots(), np.linspace(0, 1, 61) ** 2
    if eccentricities is None:
        say(axes, "No distribution: eccentricity.csv has the reason")
        return figure
    bands = np.percentile(eccentricities.below(e), [2.5, 16, 50, 84, 97.5], axis=0)
    axes.plot(e, bands[2], color=BLUE, label=f"median, from {eccentricities.planets:,.0f} planets")
    axes.fill_between(e, bands[1], bands[3], color=BLUE, alpha=0.35, linewidth=0, label="68%")
    axes.fill_between(e, bands[0], bands[4], color=BLUE, alpha=0.15, linewidth=0, label="95%")
    axes.set(xlim=(0, 1), ylim=(0, 1.01), xlabel="Eccentricity", ylabel="Share of planets with at most that")
    axes.legend(**_LEGEND)
    return figure


def _logarithmic(axes: Axes, x: str, y: str) -> None:
    axes.set(xscale="log", yscale="log", xlabel=x, ylabel=y)
    plain_log_ticks(axes.xaxis)
    plain_log_ticks(axes.yaxis)
