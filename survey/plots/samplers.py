"""The figures of a comparison of samplers."""

from typing import Any, Protocol

import numpy as np

from fit import InputError, StarFit
from fit.summary.kinds import orbit_kinds, orbit_name
from survey.plots.curves import LeadingMode, flat_draws, leading_draws
from survey.plots.orbits import add_legend, draw_data, draw_model, time_axis
from survey.plots.pairs import Group, shifted
from survey.plots.posterior import orbit_corner, require_planet
from survey.plots.sky import sky_panels
from survey.plots.style import BLUE, COLOURS, VERMILION, Figure, literal, new_figure, say
from survey.summaries import velocity_unit


class ComparedFits(Protocol):
    """What the figures need of the result of `survey.compare_samplers`."""

    @property
    def fits(self) -> dict[tuple[str, str], StarFit]: ...

    @property
    def samplers(self) -> list[str]: ...


def sampler_fits(comparison: ComparedFits) -> Figure:
    """Each sampler's fit with the emulator, over the data.

    Args:
        comparison: What `survey.compare_samplers` returned.
    """
    fits = {sampler: fit for (sampler, model), fit in comparison.fits.items() if model == "emulator"}
    if all(fit.astrometric and not fit.summary["n_obs"] for fit in fits.values()):
        return sky_panels(fits)
    figure = new_figure(1.9 * len(fits) + 1)
    keys: dict[str, Any] = {}
    panels = figure.subplots(len(fits), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, (sampler, fit) in zip(panels, fits.items(), strict=True):
        model = LeadingMode(fit)
        origin, time_label = time_axis(model.data)
        keys |= draw_data(axes, model, model.data.time - origin, model.velocity) | draw_model(axes, fit, model, origin)
        flags = f" (flagged: {fit.summary['flags']})" if fit.summary.get("flags") else ""
        axes.set_title(sampler + flags, loc="left", fontsize="medium")
        axes.set_ylabel(f"RV ({velocity_unit(model.data.unit)})")
    panels[-1].set_xlabel(time_label)
    add_legend(figure, keys)
    return figure


def sampler_periods(comparison: ComparedFits) -> Figure:
    """The marginal posterior of each period, over all modes: a colour for each sampler, dashed for the exact model.

    Args:
        comparison: What `survey.compare_samplers` returned.
    """
    periods = {key: flat_draws(fit)["period"] for key, fit in comparison.fits.items()}
    planets = max(values.shape[1] for values in periods.values())
    figure = new_figure(2.2 * max(planets, 1) + 0.8)
    if not planets:
        say(figure.subplots(), "No planet was found")
        return figure
    colours, keys = dict(zip(comparison.samplers, COLOURS, strict=False)), {}
    for planet, axes in enumerate(figure.subplots(planets, squeeze=False)[:, 0]):
        draws = {key: values[:, planet] for key, values in periods.items() if planet < values.shape[1]}
        pooled = np.concatenate(list(draws.values()))
        origin, label = shifted(pooled, f"Period of orbit {planet + 1}", "d")
        low, high = np.percentile(pooled - origin, [0.1, 99.9])
        wide = not origin and high > 5 * low
        edges = np.geomspace(low, high, 80) if wide else np.histogram_bin_edges([], 40, (low, high))
        for (sampler, model), values in draws.items():
            shares = np.histogram(values - origin, edges)[0] / len(values)
            line = "solid" if model == "emulator" else "dashed"
            keys[f"{sampler}, {model}"] = axes.stairs(shares, edges, color=colours[sampler], linestyle=line)
        axes.set(xscale="log" if wide else "linear", xlabel=label, ylabel="Share of draws")
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=len(colours), frameon=False, fontsize="small")
    return figure


def emulator_over_exact(comparison: ComparedFits, sampler: str | None = None, planet: int = 1) -> Figure:
    """One planet's corner plot with both models.

    Args:
        comparison: What `survey.compare_samplers` returned.
        sampler: Whose fits to draw. By default, the first sampler's.
        planet: Which planet, counted from 1.
    """
    sampler = sampler or comparison.samplers[0]
    groups = []
    for model, colour, line in (("exact", VERMILION, "dashed"), ("emulator", BLUE, "solid")):
        if (sampler, model) not in comparison.fits:
            raise InputError(f"the comparison has no fit by {sampler!r} with the {model} model")
        fit = comparison.fits[sampler, model]
        require_planet(fit, planet)
        groups.append(Group(model, leading_draws(fit), colour, line=line))
    title = f"{literal(fit.name, 40)}, {orbit_name(orbit_kinds(fit.tables), planet)}\n{sampler}, leading mode"
    return orbit_corner(fit, groups, planet, title)
