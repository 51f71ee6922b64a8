"""Predicted velocities, as rows of a table."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from fit.forecast.curves import Draws, Forecast, Mode
from fit.summary.rows import Estimate, Row

ALL = "all"  # the mode of rows that cover every mode

_DRAWS, _CORRELATED_DRAWS = 4096, 512  # each of the latter takes a factorisation
_DEVIATES = 8  # of correlated noise, for each draw
_TIMES = 256  # at once, which bounds the memory
_PERCENTILES = (50.0, 15.865, 84.135, 2.5, 97.5)


@dataclass(frozen=True, kw_only=True)
class PredictionRow(Row):
    time: float
    mode: str
    weight: float
    periods: str | None
    component: int | None
    rv: Estimate
    rv_lo95: float
    rv_hi95: float
    scatter: float | None
    rv_unit: str
    instrument: str
    conditional: str | None


def prediction_rows(forecast: Forecast, time: np.ndarray, error: float | None = None) -> list[PredictionRow]:
    """Of `forecast` at each `time`: over all period modes, and then for each if there are several.

    `error` is that of a new velocity; by default, the instrument's usual one.
    """
    most = _CORRELATED_DRAWS if forecast.correlated else _DRAWS
    modes = [mode for mode in forecast.modes(most) if mode.number is not None]
    whole = forecast.whole(most)
    if modes[0].weight == 1:
        groups = [(ALL, _periods(whole.draws), whole)]
    else:
        groups = [(ALL, "", whole), *((str(mode.number), _periods(mode.draws), mode) for mode in modes)]
    each = [_rows(forecast, time, *group, component, error) for group in groups for component in forecast.components]
    return [row for rows in zip(*each, strict=True) for row in rows]


def _rows(
    forecast: Forecast, time: np.ndarray, label: str, periods: str, mode: Mode, component: int, error: float | None
) -> Iterator[PredictionRow]:
    scatter, conditions = None, forecast.conditions
    if forecast.measures(component):
        scatter = math.hypot(forecast.jitter(mode.draws, component), error or forecast.error(component))
    for some in np.array_split(time, math.ceil(len(time) / _TIMES)):
        bounds = np.percentile(_curves(forecast, some, mode.draws, component), _PERCENTILES, axis=0)
        for when, (*estimate, lowest, highest) in zip(some.tolist(), bounds.T.tolist(), strict=True):
            yield PredictionRow(
                time=when,
                mode=label,
                weight=mode.weight,
                periods=periods or None,
                component=component if len(forecast.components) > 1 else None,
                rv=Estimate(*estimate),
                rv_lo95=lowest,
                rv_hi95=highest,
                scatter=scatter,
                rv_unit=forecast.observations.unit,
                instrument=forecast.instrument,
                conditional=conditions,
            )


def _curves(forecast: Forecast, time: np.ndarray, draws: Draws, component: int) -> np.ndarray:
    curves = forecast.expected(time, draws, component)
    if not forecast.correlated:
        return curves
    (mean, sd), count = forecast.noise(time, draws), _DEVIATES * len(curves)
    deviates = ndtri((np.arange(count) + 0.5) / count).reshape(_DEVIATES, len(curves), 1)
    return (curves + mean + sd * deviates).reshape(count, len(time))


def _periods(draws: Draws) -> str:
    return "; ".join(f"{period:.6g}" for period in np.atleast_1d(np.median(draws["period"], axis=0)))
