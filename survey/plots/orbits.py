"""The data with the fitted orbits, against time and against phase."""

import itertools
from functools import partial
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes

from fit import InputError, Observations, Photometry, StarFit
from fit.spec.astrometry import Astrometry
from fit.summary.kinds import BINARY, orbit_heading, orbit_kinds, orbit_name
from fit.summary.rows import Estimate
from fit.summary.vetting import SECURE_MODE_WEIGHT
from survey.plots.curves import LeadingMode, flat_draws, leading_draws, select, thinned
from survey.plots.ranges import telling_range
from survey.plots.style import COLOURS, GREY, INK, MARKERS, PINK, WIDTH, Figure, literal, new_figure
from survey.summaries import velocity_unit, with_errors

_MOST_CYCLES = 120  # more cannot be told apart across a page
_RIVALS = 12
_LISTED_INSTRUMENTS = 12


class Measured(Protocol):
    """Velocities as a fit sees them."""

    data: Observations
    component: np.ndarray
    scatter: np.ndarray
    is_outlier: np.ndarray


def velocities(fit: StarFit) -> Figure:
    """The velocities by instrument, the leading mode's median with its 68% and 95% bands, and the residuals.

    Args:
        fit: One star's result, from `fit_one` or from a run.
    """
    if fit.observations is None or not len(fit.observations):
        raise InputError(f"{fit.name} has no velocities to plot: {fit.summary.get('message')}")
    data, figure = fit.observations, new_figure(4.8)
    origin, time_label = time_axis(data)
    if not fit.draws:
        top = bottom = figure.subplots()
        keys = _points(top, data, data.component, data.time - origin, data.rv)
    else:
        model = LeadingMode(fit)
        top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
        keys = draw_data(top, model, data.time - origin, model.velocity)
        keys |= draw_model(top, fit, model, origin)
        draw_data(bottom, model, data.time - origin, model.residual)
        bottom.axhline(0, color=INK, linewidth=0.8)
        bottom.set_ylabel(f"O − C ({velocity_unit(data.unit)})")
    top.set_ylabel(f"RV ({velocity_unit(data.unit)})")
    top.set_title(literal(fit.name), loc="left")
    bottom.set_xlabel(time_label)
    add_legend(figure, keys)
    return figure


def phase_folds(fit: StarFit) -> Figure:
    """Each orbit of the leading mode, with the rest of the model subtracted. Phase 0 is conjunction.

    Args:
        fit: One star's result, from `fit_one` or from a run.
    """
    model = LeadingMode(fit)
    if not model.planets:
        raise InputError(f"{fit.name} has no planet to fold on")
    columns = min(model.planets, 2)
    rows = -(-model.planets // columns)
    figure, unit = new_figure(2.8 * rows + 0.6, WIDTH if columns > 1 else 6.0), velocity_unit(model.data.unit)
    phases, kinds, keys = np.linspace(-0.5, 0.5, 512), orbit_kinds(fit.tables), dict[str, Any]()
    for planet in range(model.planets):
        axes = figure.add_subplot(rows, columns, planet + 1)
        row: dict[str, Any] = fit.tables["planets"][planet]
        period, time = row["period"], model.data.time
        # The ephemeris may be far from the data, where the draws have drifted apart.
        conjunction = row["tc"] + period * np.round((np.median(time) - row["tc"]) / period)
        alone = model.residual + np.median(model.at_data(partial(model.planet, planet, time)), axis=0)
        phase = ((time - conjunction) / period + 0.5) % 1 - 0.5
        keys |= draw_data(axes, model, phase, alone)
        for star in model.stars if kinds[planet] == BINARY else (1,):
            keys |= draw_band(axes, phases, model.planet(planet, conjunction + period * phases, star), star)
        keys |= keep_in_range(axes, model, phase, alone)
        p, k, e = (with_errors(row[name], row[f"{name}_lo"], row[f"{name}_hi"]) for name in ("period", "k", "e"))
        doubt = "" if row["mode_weight"] >= SECURE_MODE_WEIGHT else f" (probability {row['mode_weight']:.0%})"
        title = f"{orbit_heading(kinds, planet + 1)}: P = {p} d{doubt}\nK = {k} {unit}, e = {e}"
        if kinds[planet] == BINARY:
            k2 = with_errors(*Estimate.of(leading_draws(fit)["k2"]))
            title = f"{orbit_heading(kinds, 1)}: P = {p} d{doubt}\nK₁ = {k}, K₂ = {k2} {unit}\ne = {e}"
        axes.set_title(title.replace("-", "−"), loc="left", fontsize="small")
        axes.set(xlim=(-0.5, 0.5), xlabel="Phase from conjunction (orbits)", ylabel=f"RV ({unit})")
    add_legend(figure, keys)
    return figure


def time_axis(data: Observations | Photometry | Astrometry) -> tuple[float, str]:
    """A round number to subtract from the times, and the axis's label."""
    step = 10 ** np.ceil(np.log10(max(data.baseline, 10)))
    origin = float(data.time.min() // step * step) if len(data) else 0.0
    return origin, f"Time {'−' if origin > 0 else '+'} {abs(origin):.0f} (d)" if origin else "Time (d)"


def draw_model(axes: Axes, fit: StarFit, model: LeadingMode, origin: float) -> dict[str, Any]:
    """The band against time, and single orbits where no one period stands out. Returns the legend's keys."""
    data, margin = model.data, 0.02 * model.data.baseline
    cycles = data.baseline / np.median(model.draws["period"][:, : model.planets], axis=0)
    fast = tuple(np.flatnonzero(cycles > _MOST_CYCLES / len(model.stars) ** 2).tolist())
    count = int(np.clip(40 * cycles[cycles <= _MOST_CYCLES].max(initial=0), 1024, 3072))
    time = np.linspace(data.time[0] - margin, data.time[-1] + margin, count)
    keys: dict[str, Any] = {}
    for star in model.stars:
        curves = model.curves(time, fast, star)
        if model.is_hypothetical:
            (keys["no companion"],) = axes.plot(time - origin, np.median(curves, axis=0), color=INK, linewidth=1)
        elif len(fast) < model.planets or not fast:
            keys |= draw_band(axes, time - origin, curves, star)
        if fast:
            k, e, omega = (model.draws[name][:, fast] for name in ("k", "e", "omega"))
            if star == 2:  # the binary is the fastest orbit
                k[:, 0] = -model.draws["k2"]
            ends = (k * e * np.cos(omega) + sign * np.abs(k) for sign in (-1, 1))
            low, high = (np.median(curves, axis=0) + np.median(end.sum(axis=1)) for end in ends)
            names = ", ".join(orbit_name(orbit_kinds(fit.tables), planet + 1) for planet in fast)
            shade = axes.fill_between(time - origin, low, high, color="#F3E9C6", zorder=0)
            keys[f"range of {names} (too fast to draw)"] = shade

    draws = flat_draws(fit)
    undetected = model.is_hypothetical
    if undetected or np.mean(draws["mode"] == 0) < SECURE_MODE_WEIGHT:
        drawable = (data.baseline / draws["period"] <= _MOST_CYCLES / 4).all(axis=1)
        rivals = thinned(select(draws, drawable & (undetected | (draws["mode"] > 0))), _RIVALS)
        if len(rivals["mode"]):
            low, high = axes.get_ylim()
            others = np.vstack([model.orbits(rivals, time, (), star) for star in model.stars])
            lines = axes.plot(time - origin, others.T, color=COLOURS[4], lw=0.5, alpha=0.6, zorder=1)
            keys["orbits not ruled out" if undetected else "orbits of other periods"] = lines[0]
            axes.set_ylim(low - 0.3 * (high - low), high + 0.3 * (high - low))
    axes.set_xlim(time[0] - origin, time[-1] - origin)
    return keys


def draw_data(axes: Axes, model: Measured, x: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Dark bars are the stated errors, and pale ones add the jitter. Returns the legend's keys."""
    axes.vlines(x, y - model.scatter, y + model.scatter, color="#C8C8C8", linewidth=0.8, zorder=2)
    keys = _points(axes, model.data, model.component, x, y)
    if (moved := model.component != model.data.component).any():
        (keys["exchanged"],) = axes.plot(x[moved], y[moved], "s", color=PINK, markersize=9, fillstyle="none", zorder=5)
    if (wild := model.is_outlier).any():
        (keys["outlier"],) = axes.plot(x[wild], y[wild], "o", color=INK, markersize=9, fillstyle="none", zorder=5)
    return keys


def keep_in_range(axes: Axes, model: Measured, x: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Scale a fold to its curves and its precise points, and mark the rest at the edges. Returns the legend's keys."""
    curves = np.concatenate([line.get_ydata() for line in axes.lines if line.get_linestyle() != "None"])
    low, high = axes.set_ylim(telling_range(y, model.scatter, model.is_outlier, curves))
    keys = {}
    for beyond, edge, marker in ((y > high, high, "^"), (y < low, low, "v")):
        if beyond.any():
            style: dict[str, Any] = {"marker": marker, "color": GREY, "clip_on": False, "zorder": 5}
            keys["beyond the range"] = axes.scatter(x[beyond], np.full(beyond.sum(), edge), 12, **style)
    return keys


def add_legend(figure: Figure, keys: dict[str, Any]) -> None:
    rows = -(-sum(len(label) + 10 for label in keys) // (14 * figure.get_figwidth()))  # at about 14 letters an inch
    columns = int(-(-len(keys) // rows))
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=columns, frameon=False, fontsize="small")


def _points(axes: Axes, data: Observations, component: np.ndarray, x: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Star 2 of a binary has open markers."""
    keys, names, size = {}, data.instruments, 4 if len(data) < 200 else 2.5
    for (number, name), star in itertools.product(enumerate(names), np.unique(component)):
        rows, colour = (data.instrument == name) & (component == star), COLOURS[number % len(COLOURS)]
        axes.vlines(x[rows], (y - data.error)[rows], (y + data.error)[rows], color=colour, linewidth=0.8, zorder=3)
        style: dict[str, Any] = {"color": colour, "markerfacecolor": colour if star == 1 else "white", "ms": size}
        (points,) = axes.plot(x[rows], y[rows], MARKERS[number % len(MARKERS)], zorder=4, **style)
        if len(names) <= _LISTED_INSTRUMENTS and rows.any():
            words = [*[literal(name, 30)] * (names != ["default"]), *[f"star {star}"] * data.double_lined]
            keys[f"{', '.join(words)} ({rows.sum():,})" if words else "data"] = points
    return keys


def draw_band(axes: Axes, x: np.ndarray, curves: np.ndarray, star: int) -> dict[str, Any]:
    lowest, low, middle, high, highest = np.percentile(curves, [2.5, 16, 50, 84, 97.5], axis=0)
    axes.fill_between(x, lowest, highest, color=GREY, alpha=0.2, linewidth=0, zorder=1)
    band = axes.fill_between(x, low, high, color=GREY, alpha=0.4, linewidth=0, zorder=1)
    (line,) = axes.plot(x, middle, "-" if star == 1 else "--", color=INK, lw=1, zorder=4.5 if len(x) < 1024 else 2)
    return {"median, 68%, 95%" if star == 1 else "star 2: median, 68%, 95%": (band, line)}
