"""Periodograms as figures and pages show them. This loads without Matplotlib."""

from typing import Any, NamedTuple

import numpy as np

from fit import Prior, StarFit
from fit.stats.periodogram import false_alarm_level, sine_power
from survey.plots.curves import LeadingMode

FEWEST_EPOCHS = 5
_OVERSAMPLING = 6
_MOST_FREQUENCIES = 1_000_000
_FALSE_ALARM = 0.01


class Spectra(NamedTuple):
    """The extremes of each run of neighbouring frequencies, which look the same as all of them."""

    period: np.ndarray
    lowest: np.ndarray  # (series, period), as is the next
    highest: np.ndarray
    threshold: float  # the power with a false-alarm probability of 1%


def shown_periods(fit: StarFit, model: LeadingMode) -> tuple[float, float]:
    """The shortest and the longest."""
    modes: list[dict[str, Any]] = fit.tables.get("modes", [])
    periods = [row["period"] for row in modes]
    shortest = min([float(row["period_lo"] or 0) for row in fit.tables.get("limits", [])] or [0.5])
    if model.data.double_lined:  # whose limits are of orbits around it
        shortest = min(shortest, Prior.parse(fit.priors["planets"][0]["period"]).quantile(1e-3).item())
    shortest = min([shortest, model.data.baseline / 4, *(0.8 * period for period in periods)])
    return shortest, max([3 * model.data.baseline, *(1.5 * period for period in periods)])


def velocity_series(model: LeadingMode) -> dict[str, np.ndarray]:
    # Star 2 of a binary is turned over and scaled, so that the two do not cancel.
    gain = np.where(model.component == 2, -np.median(model.draws.get("q", 1.0)), 1.0)
    return {"data": model.velocity * gain} | ({"residuals": model.residual} if model.planets else {})


def spectra(
    time: np.ndarray, series: np.ndarray, weights: np.ndarray, periods: tuple[float, float], bins: int
) -> Spectra:
    """Of each row of `series`, between the two `periods`, in at most so many `bins` of equal ratio."""
    (shortest, longest), time = periods, time - time[0]
    side = int(np.clip(_OVERSAMPLING * time[-1] / shortest, 1000, _MOST_FREQUENCIES) ** 0.5) + 1
    step = (1 / shortest - 1 / longest) / (side**2 + 50)
    # Even steps in frequency are coarse at long periods, so the first fifty give way to a finer grid.
    turn = 1 / longest + 50 * step
    grids = [
        (np.geomspace(1 / longest, turn, 300, endpoint=False), np.zeros(1)),
        (turn + step * side * np.arange(side), step * np.arange(side)),
    ]
    frequency = np.concatenate([np.add.outer(*grid).ravel() for grid in grids])
    power = np.hstack([sine_power(time, series, weights, *grid) for grid in grids])
    starts = np.unique(np.searchsorted(frequency, np.geomspace(frequency[0], frequency[-1], bins)[:-1]))
    lowest, highest = (extreme.reduceat(power, starts, axis=1) for extreme in (np.minimum, np.maximum))
    return Spectra(
        1 / frequency[starts], lowest, highest, false_alarm_level(time, weights, frequency[-1], _FALSE_ALARM)
    )
