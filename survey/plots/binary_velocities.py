"""An eclipsing binary's velocities against phase."""

from typing import Any

import numpy as np

from fit import InputError, StarFit
from survey.plots.eclipse_curves import EclipsingVelocities, Ephemeris
from survey.plots.orbits import add_legend, draw_band, draw_data, keep_in_range
from survey.plots.style import INK, Figure, literal, new_figure

_KM = 1e3


def velocity_fold(fit: StarFit) -> Figure:
    """An eclipsing binary's velocities less their offsets and trend, with the residuals. Phase 0 is t0.

    Args:
        fit: An eclipsing binary's result, from `fit_one` or from a run.
    """
    orbit, data = Ephemeris(fit), fit.observations
    if data is None or not len(data):
        raise InputError(f"{fit.name} has no velocities to plot")
    velocities, figure = EclipsingVelocities(fit, data), new_figure(4.8)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    start = (orbit.conjunctions[1] - 1) / 2
    phase, grid, (model, residual) = orbit.phase(data.time, start), start + np.linspace(0, 1, 512), velocities.parts()
    keys: dict[str, Any] = draw_data(top, velocities, phase, model + residual)
    for star, curves in enumerate(velocities.curves(orbit.t0 + orbit.period * grid), 1):
        keys |= draw_band(top, grid, curves, star)
    keys |= keep_in_range(top, velocities, phase, model + residual)
    draw_data(bottom, velocities, phase, residual)
    bottom.axhline(0, color=INK, linewidth=0.8)
    unit = "km/s" if data.unit == "m/s" else "input units"
    if data.unit == "m/s":
        for axes in (top, bottom):
            axes.yaxis.set_major_formatter(lambda value, _: f"{value / _KM:g}".replace("-", "−"))
    top.set_title(literal(fit.name), loc="left")
    top.set_ylabel(f"RV ({unit})")
    bottom.set(xlim=(start, start + 1), xlabel="Phase from t0 (orbits)", ylabel=f"O − C ({unit})")
    figure.align_ylabels()
    add_legend(figure, keys)
    return figure
