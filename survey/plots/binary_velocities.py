"""An eclipsing binary's velocities against phase."""

from typing import Any

import numpy as np

import emulate
from fit import InputError, Observations, StarFit
from survey.plots.curves import leading_draws, listed_outliers, thinned, with_jitter
from survey.plots.fluxes import Ephemeris
from survey.plots.orbits import add_legend, draw_band, draw_data
from survey.plots.style import INK, Figure, literal, new_figure

_DRAWS = 128
_KM = 1e3


class _Velocities:
    """The data of the leading solution, with each velocity given to the star that it belongs to."""

    def __init__(self, fit: StarFit, data: Observations) -> None:
        self.data, self.draws = data, thinned(leading_draws(fit), _DRAWS)
        self.component = np.where(_exchanged(fit, data), 3 - data.component, data.component)
        self.scatter, self.is_outlier = with_jitter(data, self.draws, self.component), listed_outliers(fit, data)
        elapsed = data.time - float(fit.summary["reference_time"] or 0)
        self._zero = self.draws["offset"][:, data.instrument_index] + self.draws["trend"][:, None] * elapsed
        if data.double_lined:
            self._zero += self.draws["secondary_offset"][:, None] * (self.component == 2)

    def curves(self, time: np.ndarray) -> list[np.ndarray]:
        """(draw, time) for each star that is seen."""
        period, tp, e, omega = (self.draws[name][:, None] for name in ("period", "tp", "e", "omega"))
        shape = np.asarray(emulate.radial_velocity(time, period, tp, e, omega, 1.0, model="exact"))
        amplitudes = [self.draws["k1"], *([-self.draws["k2"]] if self.data.double_lined else [])]
        return [k[:, None] * shape for k in amplitudes]

    def parts(self) -> tuple[np.ndarray, np.ndarray]:
        """The median orbit at each velocity, and the median residual."""
        orbit = np.choose(self.component - 1, self.curves(self.data.time))
        return np.median(orbit, axis=0), np.median(self.data.rv - self._zero - orbit, axis=0)


def velocity_fold(fit: StarFit) -> Figure:
    """An eclipsing binary's velocities less their offsets and trend, with the residuals. Phase 0 is t0.

    Args:
        fit: An eclipsing binary's result, from `fit_one` or from a run.
    """
    orbit, data = Ephemeris(fit), fit.observations
    if data is None or not len(data):
        raise InputError(f"{fit.name} has no velocities to plot")
    velocities, figure = _Velocities(fit, data), new_figure(4.8)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    start = (orbit.conjunctions[1] - 1) / 2
    phase, grid, (model, residual) = orbit.phase(data.time, start), start + np.linspace(0, 1, 512), velocities.parts()
    keys: dict[str, Any] = draw_data(top, velocities, phase, model + residual)
    for star, curves in enumerate(velocities.curves(orbit.t0 + orbit.period * grid), 1):
        keys |= draw_band(top, grid, curves, star)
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


def _exchanged(fit: StarFit, data: Observations) -> np.ndarray:
    """Which rows are of a spectrum in exchanges.csv."""
    exchanged = np.zeros(len(data), dtype=bool)
    for row in fit.tables.get("exchanges", []):
        away = np.where(data.instrument == row["instrument"], np.abs(data.time - row["time"]), np.inf)
        pair = data.pairs[:, (data.pairs == away.argmin()).any(axis=0)]
        exchanged[pair[pair >= 0]] = True
    return exchanged
