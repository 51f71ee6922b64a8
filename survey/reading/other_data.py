"""Unnamed light curves and lists of transit times, which have the same three columns as velocities."""

import re

import numpy as np

from survey.reading.names import PHOTOMETRY, TRANSIT_TIMES, candidates, is_velocity_like, matching
from survey.reading.table import NotVelocitiesError, OtherDataError, RawTable

_LIGHT_CURVE, _TIMINGS = "a light curve", "a list of transit times"
_IF_VELOCITIES = "if it holds velocities, name them, as in --columns rv=2"
_ADVICE = {
    _LIGHT_CURVE: f"to fit it as one, name its columns, as in --columns flux=2 or mag=2; {_IF_VELOCITIES}",
    _TIMINGS: _IF_VELOCITIES,
}


def refuse_by_names(table: RawTable) -> None:
    """Raise OtherDataError if the header of `table`, or the comment above it, names such data, not velocities."""
    words = table.names
    if table.header != "plain":
        words = re.findall(r"\w+", table.preamble.strip().rpartition("\n")[2])
        words = words if candidates("time", words) or matching(TRANSIT_TIMES, words[:2]) else []
    if any(map(is_velocity_like, words)) or "veloc" in " ".join(table.descriptions.values()).lower():
        return
    for pattern, kind in ((PHOTOMETRY, _LIGHT_CURVE), (TRANSIT_TIMES, _TIMINGS)):
        for word in (words[n] for n in matching(pattern, words)):
            # A comment may also just give the star's magnitude, or its planet's ephemeris.
            if table.header == "plain" or not re.search(rf"{word} *[=:]|\d *{word}", table.preamble):
                raise OtherDataError(f"it seems to be {kind}, as it has {word}; {_ADVICE[kind]}")


def refuse_by_values(time: np.ndarray, value: np.ndarray, error: np.ndarray) -> None:
    """Raise OtherDataError if unnamed columns, taken for `time`, velocity (`value`) and `error`, are such data."""
    rows = np.flatnonzero(np.isfinite([time, value, error]).all(axis=0))
    rows = rows[np.argsort(time[rows])]
    time, value, error = time[rows], value[rows], error[rows]
    if len(rows) < 3:
        return
    if len(rows) >= 20 and abs(np.median(value) - 1) < 0.02 and np.median(error) < 0.03:
        raise OtherDataError(f"it seems to be {_LIGHT_CURVE}, as its values lie around 1; {_ADVICE[_LIGHT_CURVE]}")
    if _is_photometric_cadence(time, value, error):
        raise OtherDataError(f"it seems to be {_LIGHT_CURVE}, by its cadence; {_ADVICE[_LIGHT_CURVE]}")
    if _are_timings(time, value, error):
        raise OtherDataError(f"it seems to be {_TIMINGS}; {_ADVICE[_TIMINGS]}")


def refuse_magnitudes(value: np.ndarray, error: np.ndarray) -> None:
    """Raise NotVelocitiesError if a column V without a unit could as well be magnitudes, by its `value` and `error`."""
    if len(value) and len(error) and 0 < np.median(value) < 22 and np.ptp(value) < 3 and np.median(error) < 0.3:
        raise NotVelocitiesError("V may be a magnitude or a velocity; say which with --columns mag=V or --columns rv=V")


def _is_photometric_cadence(time: np.ndarray, value: np.ndarray, error: np.ndarray) -> bool:
    """Only a spacecraft watches a star for two days without a break. Magnitudes come by the hundred in a night."""
    breaks = np.flatnonzero(np.diff(time) > 1 / 24)
    starts, ends = np.append(0, breaks + 1), np.append(breaks, len(time) - 1)
    in_magnitudes = np.median(error) < 0.1 and np.ptp(value) < 3
    return bool((time[ends] - time[starts]).max() > 2 or (in_magnitudes and np.median(ends - starts) >= 100))


def _are_timings(time: np.ndarray, value: np.ndarray, error: np.ndarray) -> bool:
    """Time, its error and the planet's number; or times on an ephemeris, with their errors or their residuals."""
    are_errors = bool(((value > 0) & (value < 0.05)).all())
    if are_errors and (error == np.round(error)).all():
        return True
    gaps = np.diff(time)
    if len(time) < 5 or gaps.min() < 0.2:
        return False
    cycles = np.append(0, np.cumsum(np.round(gaps / gaps.min())))
    period, start = np.polyfit(cycles, time - time[0], 1)
    residuals = time - time[0] - start - period * cycles
    # Nights, too, come at whole days.
    if not 1e-5 < residuals.std() < min(0.01 * period, 0.1) or abs(period - round(period)) < 0.004 * min(period, 10):
        return False
    return are_errors or bool(value.std() > 0 and np.corrcoef(value, residuals)[0, 1] > 0.95)
