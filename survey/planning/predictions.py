"""Velocities at the user's dates."""

import logging
import math
import numbers
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from fit import InputError, StarFit
from survey.kernel_cache import caching_kernels
from survey.planning.dates import Clock, Moment

if TYPE_CHECKING:
    import pandas as pd

    from fit.forecast.curves import Forecast

_BARYCENTRIC = 9.5 / 1440  # days: the most by which a barycentric date differs from UTC at the telescope

logger = logging.getLogger(__name__)


def predict(
    star: StarFit,
    dates: Any,
    *,
    instrument: str | None = None,
    error: float | None = None,
    time_zero: float | str | None = None,
) -> "pd.DataFrame":
    """A star's velocities with their uncertainty: for each date, a row over all period modes and then one for each.

    Args:
        star: One star's result, from `fit_one` or from a run.
        dates: One or many: calendar dates in UTC, Julian dates, or plain numbers that count as the star's times do.
        instrument: The one whose zero point and jitter they have. By default, that of the latest epoch.
        error: That of a new velocity. By default, the median of the instrument's last twenty.
        time_zero: The Julian date from which the star's times count, or a name such as "MJD", if they do not say.
    """
    import pandas as pd

    from fit.forecast.intervals import prediction_rows

    several = isinstance(dates, Iterable) and not isinstance(dates, str) and getattr(dates, "shape", None) != ()
    if not (moments := [Moment.of(date) for date in (dates if several else [dates])]):
        raise InputError("there are no dates")
    with caching_kernels():
        forecast, clock = forecast_of(star, instrument, error, time_zero)
        time = np.array([clock.time_of(moment) for moment in moments])
        rows = prediction_rows(forecast, time, error)
        if any(moment.on_a_clock for moment in moments):
            _warn_if_minutes_matter(forecast, time[:64])
    about = {"time_system": clock.system, "flags": star.summary.get("flags") or None}
    return pd.DataFrame([{"star": star.name, "date": clock.date_of(row.time), **row.cells(), **about} for row in rows])


def forecast_of(
    star: StarFit, instrument: str | None, error: float | None, time_zero: float | str | None
) -> tuple["Forecast", Clock]:
    """With the arguments checked, which are as for `predict`."""
    from fit.forecast.curves import Forecast  # starts JAX

    if not isinstance(star, StarFit):
        raise InputError(f"expected one star's result, such as run[name], not {type(star).__name__}")
    if error is not None and not (isinstance(error, numbers.Real) and 0 < error < math.inf):
        raise InputError(f"the error of a new velocity must be a positive number, not {error!r}")
    forecast = Forecast(star, instrument)
    return forecast, Clock.of(star.name, forecast.observations, time_zero)


def _warn_if_minutes_matter(forecast: "Forecast", time: np.ndarray) -> None:
    """Files seldom say whether their times are barycentric, so calendar dates are not corrected."""
    draws = next(forecast.modes(64)).draws
    now, later = (forecast.expected(time + lag, draws, 1) for lag in (0, _BARYCENTRIC))
    shift = np.abs(np.median(later - now, axis=0))
    if (shift > np.hypot(now.std(axis=0), forecast.jitter(draws, 1))).any():
        logger.warning(
            "%s: calendar dates get no barycentric correction, which could move these velocities by %.3g; "
            "if the star's times are barycentric, give barycentric Julian dates",
            *(forecast.fit.name, shift.max()),
        )
