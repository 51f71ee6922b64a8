"""A survey's figures, from the tables `run.stars` and `run.planets`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fit.sample.base import MAX_RHAT, MIN_ESS
from fit.summary.exact_check import MAX_DELTA
from survey.plots.style import BLUE, INK, VERMILION, Figure, new_figure, plain_log_ticks, say
from survey.summaries import velocity_unit

_MOST_WITH_BARS = 300


def period_amplitude(planets: pd.DataFrame) -> Figure:
    """K against period. Planets whose velocities have no stated unit get a panel of their own.

    A known planet that is not detected is drawn at its upper limit.

    Args:
        planets: A run's `planets` table, or some of its rows.
    """
    figure, units = new_figure(4.0, 6.0), sorted(planets["rv_unit"].dropna().unique())
    if not units:
        say(figure.subplots(), "No planet was found" if planets.empty else "No orbit has velocities")
    for number, unit in enumerate(units, 1):
        axes = figure.add_subplot(len(units), 1, number, yscale="log", ylabel=f"K ({velocity_unit(unit)})")
        own = planets[planets["rv_unit"] == unit]
        if len(limits := own[own["k_limit"].notna()]):
            axes.plot(limits["period"], limits["k_limit"], "v", color=INK, label=f"upper limits ({len(limits):,})")
        _against_period(axes, own[own["k_limit"].isna()], "k")
        plain_log_ticks(axes.yaxis)
    return figure


def period_eccentricity(planets: pd.DataFrame) -> Figure:
    """Median eccentricity against period.

    Args:
        planets: A run's `planets` table, or some of its rows.
    """
    figure = new_figure(4.0, 6.0)
    axes = figure.subplots()
    if planets.empty:
        say(axes, "No planet was found")
    else:
        _against_period(axes, planets, "e")
        axes.set(ylim=(-0.03, 1), ylabel="Eccentricity")
    return figure


def period_mass(planets: pd.DataFrame) -> Figure:
    """The orbits that astrometry shows: their size on the sky against period, and their true masses where known.

    Args:
        planets: A run's `planets` table, or some of its rows.
    """
    seen, labels = planets[planets["a0_mas"].notna()], {"a0_mas": "a₀ (mas)", "mass_mjup": "Mass (Jupiters)"}
    columns = [column for column in labels if seen[column].notna().any()]
    figure = new_figure(2.0 + 2.0 * max(len(columns), 1), 6.0)
    if not columns:
        say(figure.subplots(), "No orbit was seen on the sky")
        return figure
    for axes, column in zip(figure.subplots(len(columns), sharex=True, squeeze=False)[:, 0], columns, strict=True):
        axes.set(yscale="log", ylabel=labels[column])
        _against_period(axes, seen[seen[column].notna()], column)
        plain_log_ticks(axes.yaxis)
        axes.label_outer()
    return figure


def period_radii(binaries: pd.DataFrame) -> Figure:
    """The summed fractional radii of eclipsing binaries, and their eccentricities, against period.

    Args:
        binaries: A run's `binaries` table, or some of its rows.
    """
    figure, eclipsing = new_figure(5.0, 6.0), binaries[binaries["r_sum"].notna()]
    if eclipsing.empty:
        say(figure.subplots(), "No eclipsing binary was found")
        return figure
    top, bottom = figure.subplots(2, sharex=True)
    for axes, column, label in ((top, "r_sum", "r₁ + r₂"), (bottom, "e", "Eccentricity")):
        _against_period(axes, eclipsing, column)
        axes.set(ylabel=label, ylim=(-0.02, 0.82))
    bottom.set_xlim(eclipsing["period"].min() / 2, eclipsing["period"].max() * 2)
    plain_log_ticks(bottom.xaxis)
    top.label_outer()
    bottom.legend_ = None
    return figure


def convergence(stars: pd.DataFrame) -> Figure:
    """R-hat and effective sample size over the stars, with the limits past which a star is flagged.

    Args:
        stars: A run's `stars` table, or some of its rows.
    """
    figure = new_figure(2.8, 6.0)
    left, right = figure.subplots(1, 2)
    _histogram(left, (stars["rhat"] - 1).clip(1e-4, 10), "R-hat − 1", MAX_RHAT - 1, "No star has chains")
    _histogram(right, stars["ess"].clip(lower=1), "Effective sample size", MIN_ESS, "No star was fitted")
    return figure


def emulator_agreement(stars: pd.DataFrame) -> Figure:
    """What the emulator did to the likelihood of each star that used it, and to the medians of those refitted.

    Args:
        stars: A run's `stars` table, or some of its rows.
    """
    figure = new_figure(2.8, 6.0)
    left, right = figure.subplots(1, 2)
    # A star without an orbit makes no use of the emulator, and its change is exactly zero.
    delta = stars.loc[(stars["model"] == "emulator") & (stars["max_delta_lnl"] > 0), "max_delta_lnl"].clip(1e-9, 1e3)
    _histogram(left, delta, "Largest |Δ ln L|", MAX_DELTA, "No star used the emulator")
    shift = stars["spot_check_shift"].clip(1e-4, 1e3)
    _histogram(right, shift, "Shift in an exact refit (σ)", None, "No star was refitted")
    return figure


def _against_period(axes: Axes, planets: pd.DataFrame, column: str) -> None:
    flagged, few = planets["flags"].notna() & (planets["flags"] != ""), len(planets) <= _MOST_WITH_BARS
    size = float(np.clip(120 / np.sqrt(max(len(planets), 1)), 1.5, 6))
    for label, rows, colour, marker in (("orbits", ~flagged, BLUE, "o"), ("flagged orbits", flagged, VERMILION, "^")):
        if rows.any():
            some = planets[rows]
            if few:
                axes.vlines(some["period"], some[f"{column}_lo"], some[f"{column}_hi"], color=colour, linewidth=0.6)
                axes.hlines(some[column], some["period_lo"], some["period_hi"], color=colour, linewidth=0.6)
            axes.plot(
                some["period"],
                some[column],
                marker,
                color=colour,
                markersize=size,
                markeredgewidth=0,
                alpha=1 if few else 0.5,
                rasterized=not few,
                label=f"{label} ({len(some):,})",
            )
    axes.set(xscale="log", xlabel="Period (d)")
    axes.margins(0.1)
    plain_log_ticks(axes.xaxis)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, markerscale=5 / size, borderaxespad=0)


def _histogram(axes: Axes, values: pd.Series, label: str, limit: float | None, if_none: str) -> None:
    known = values[np.isfinite(values)].to_numpy()
    if not known.size:
        say(axes, if_none)
        return
    ends = [known.min(), known.max(), *([limit] if limit else [])]
    edges = np.geomspace(min(ends) / 4, max(ends) * 4, 30)
    if limit:  # a bar across the limit would show stars on its wrong side
        edges *= limit / edges[np.argmin(np.abs(np.log(edges / limit)))]
    axes.hist(known, edges.tolist(), color=BLUE)
    if limit:
        axes.axvline(limit, color=INK, linestyle="--", linewidth=1)
    axes.set(xscale="log", xlabel=label, ylabel="Stars")
    axes.minorticks_off()
    axes.locator_params(axis="y", integer=True, nbins=5)
