"""The draws themselves: their correlations, their traces, and the check of them against the exact model."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from fit import InputError, StarFit
from fit.summary.exact_check import MAX_DELTA
from fit.summary.kinds import orbit_kinds, orbit_name
from survey.plots.chains import trace_grid
from survey.plots.curves import flat_draws, leading_draws, select
from survey.plots.geometry import geometry_corner, geometry_traces
from survey.plots.pairs import Group, pair_plot, shifted
from survey.plots.sky_draws import seen_orbits
from survey.plots.sky_posterior import motion_corner, sky_corner, sky_traces
from survey.plots.style import BLUE, SHAPES, Figure, literal, new_figure, say
from survey.summaries import velocity_unit


def corner(fit: StarFit, planet: int = 1) -> Figure:
    """One planet's elements in the leading mode, with circular and eccentric draws apart.

    An eclipsing binary gets its `geometry_corner`, and a star with astrometry but no orbit its `motion_corner`.

    Args:
        fit: One star's result, from `fit_one` or from a run.
        planet: Which planet, counted from 1.
    """
    if fit.eclipsing:
        return geometry_corner(fit)
    if fit.astrometric and planet == 1 and not fit.summary["n_planets"]:
        return motion_corner(fit)
    draws = leading_draws(fit)
    require_planet(fit, planet)
    eccentric = draws["e"][:, planet - 1] > 0
    groups = [
        Group(f"{label} ({rows.mean():.0%} of draws)", select(draws, rows), colour, float(rows.mean()), line)
        for (label, (colour, line)), rows in zip(SHAPES.items(), (eccentric, ~eccentric), strict=True)
        if rows.any()
    ]
    share = np.mean(fit.draws["mode"] == 0)
    title = f"{literal(fit.name, 40)}, {orbit_name(orbit_kinds(fit.tables), planet)}"
    title += f"\nleading mode ({share:.0%})" if share < 0.995 else ""
    return orbit_corner(fit, groups, planet, title)


def orbit_corner(fit: StarFit, groups: list[Group], planet: int, title: str) -> Figure:
    """Of some `groups` of draws, with the elements that this `planet` of the `fit` has. It is counted from 1."""
    if planet - 1 in seen_orbits(fit) or "k" not in fit.draws:
        return sky_corner(groups, planet - 1, title)
    return pair_plot(groups, planet - 1, fit.summary["rv_unit"], title)


def require_planet(fit: StarFit, planet: int) -> None:
    if not 1 <= planet <= int(fit.summary["n_planets"] or 0):
        raise InputError(f"{fit.name} has no planet {planet}; it has {fit.summary['n_planets']}, counted from 1")


def traces(fit: StarFit) -> Figure:
    """The kept draws in order, a colour for each chain, over all period modes.

    Args:
        fit: One star's result, from `fit_one` or from a run.
    """
    if fit.eclipsing:
        return geometry_traces(fit)
    if fit.astrometric:
        return sky_traces(fit)
    planets, unit = flat_draws(fit)["period"].shape[1], velocity_unit(fit.summary["rv_unit"])
    assert fit.observations is not None
    draws, panels = fit.draws, []
    for n in range(planets):
        origin, label = shifted(draws["period"][..., n], f"P{n + 1}", "d")
        panels += [(label, draws["period"][..., n] - origin)]
        panels += [
            (f"K{' of orbit ' * ('k2' in draws)}{n + 1} ({unit})", draws["k"][..., n]),
            (f"e{n + 1}", draws["e"][..., n]),
        ]
    busiest = np.bincount(fit.observations.instrument_index).argmax()
    origin, label = shifted(draws["offset"][..., busiest], "Offset", unit)
    panels += [(label, draws["offset"][..., busiest] - origin)]
    panels += [(f"Jitter ({unit})", draws["jitter"][..., busiest]), ("ln L", draws["log_likelihood"])]

    if "k2" in draws:
        panels[3:3] = [
            (f"K of star 2 ({unit})", draws["k2"]),
            ("q", draws["q"]),
            ("Exchanged", draws["exchange_share"]),
        ]

    figure, grid = trace_grid(panels)
    if planets and draws["period"][..., 0].max() > 30 * draws["period"][..., 0].min():
        grid[0, 0].set_yscale("log")
    if draws["jitter"].shape[2] > 1:
        for axes in grid[-1, :2]:
            axes.set_title(literal(fit.observations.instruments[busiest], 26), fontsize="x-small", pad=3)
    return figure


def exact_check(fit: StarFit) -> Figure:
    """How far the emulator moved the log likelihood of each kept draw that was checked.

    Args:
        fit: One star's result, from `fit_one` or from a run.
    """
    delta, figure = flat_draws(fit)["delta_lnl"], new_figure(2.8, 6.0)
    axes = figure.subplots()
    count, delta = len(delta), delta[~np.isnan(delta)] if fit.eclipsing else delta
    if not delta.size:
        say(axes, "No draw was checked")
        return figure
    if not delta.any():
        say(axes, "This star was fitted with the exact model")
        return figure
    axes.stairs(*np.histogram(delta[np.isfinite(delta)], 40), fill=True, color=BLUE)
    axes.xaxis.set_major_locator(MaxNLocator(6))
    axes.set(xlabel="Δ ln L (as sampled − exact)" + ", less its mean" * fit.eclipsing, ylabel="Draws")
    remark = f", in {len(delta):,} of {count:,} draws" if fit.eclipsing else f"; the limit is {MAX_DELTA:g}"
    axes.set_title(f"Largest |Δ ln L| = {np.abs(delta).max():.2g}{remark}", fontsize="medium")
    return figure
