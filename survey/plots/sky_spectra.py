"""The periods that positions on the sky allow."""

import numpy as np

from fit import RelativeAstrometry, StarFit
from fit.astrometry.projections import YEAR
from survey.plots.curves import flat_draws
from survey.plots.sky_draws import positions_of, seen_orbits
from survey.plots.sky_power import gaia_powers
from survey.plots.style import GREY, INK, ORANGE, SHAPES, VERMILION, Figure, new_figure, plain_log_ticks


def sky_periods(fit: StarFit) -> Figure:
    """For Gaia, the power of circular orbits in the positions and their residuals. For images, the period's posterior.

    Args:
        fit: The result of a star with astrometry, from `fit_one` or from a run.
    """
    data, draws, figure = positions_of(fit), flat_draws(fit), new_figure(4.2)
    if isinstance(data, RelativeAstrometry):
        planet = seen_orbits(fit)[0]
        years, eccentric = draws["period"][:, planet] / YEAR, draws["e"][:, planet] > 0
        axes = figure.add_subplot(xscale="log", xlabel="Period (years)", ylabel="Share of draws")
        edges = np.geomspace(0.999 * years.min(), 1.001 * years.max(), 50)
        for (name, (colour, line)), rows in zip(SHAPES.items(), (eccentric, ~eccentric), strict=True):
            if rows.any():
                shares, label = np.histogram(years[rows], edges)[0] / len(years), f"{name} ({rows.mean():.0%} of draws)"
                axes.stairs(shares, edges, color=colour, linestyle=line, label=label)
        if edges[-1] < 3 * edges[0]:
            axes.set_xscale("linear")
    else:
        _draw_powers(figure, fit)
    if figure.axes[-1].get_xscale() == "log":
        plain_log_ticks(figure.axes[-1].xaxis)
    keys = figure.axes[0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    return figure


def _draw_powers(figure: Figure, fit: StarFit) -> None:
    (period, powers), seen = gaia_powers(fit), seen_orbits(fit)
    found = np.array([fit.tables["planets"][n]["period"] for n in seen], dtype=float)
    others = np.array([row["period"] for row in fit.tables.get("modes", []) if row["mode"]], dtype=float)
    panels = figure.subplots(len(powers), sharex=True, squeeze=False)[:, 0]
    for axes, (label, power) in zip(panels, powers.items(), strict=True):
        axes.plot(period, power, color=INK, linewidth=0.6)
        axes.axvline(YEAR, color=GREY, linestyle=":", linewidth=1, label="a year, where parallax competes")
        axes.set(xscale="log", xlim=period[[-1, 0]], ylabel=f"Power of {label}\n(share of variance)")
        axes.set_ylim(0, 1.15 * axes.get_ylim()[1])
    top, where = panels[0], panels[0].get_xaxis_transform()
    if found.size:
        top.vlines(found, 0, 1, color=VERMILION, linewidth=3, alpha=0.3, transform=where, label="orbits", zorder=0)
    if others.size:
        top.plot(others, 0.96 + 0 * others, "v", color=ORANGE, ms=5, transform=where, label="other period modes")
    panels[-1].set_xlabel("Period (d)")
