"""The times of positions, which come as Julian dates, as years, or as Gaia's nanoseconds."""

import re
from typing import NamedTuple

import numpy as np

from fit.errors import InputError
from fit.spec.observations import Observations
from fit.spec.time_systems import GAIA, JD, are_julian_dates, system_name
from survey.reading import values
from survey.reading.astrometry.columns import named
from survey.reading.astrometry.units import Convention, written_unit
from survey.reading.headings import describe_time, stated_time_zero
from survey.reading.origin import Origin
from survey.reading.table import Chunk, RawTable

NANOSECOND = 1 / 86_400e9
_J2000, _YEAR = 2_451_545.0, 365.25
_YEARS = (1700, 2200)
_FIRST_CREDIBLE = 2_403_000  # 1867: an MJD before it is rather a year, or has lost its thousands
_NEAR = 3650  # days
ADVICE = "name each zero point in its heading, as in 'MJD' or 'BJD-2400000'"


class Clock(NamedTuple):
    """A column of times. They become days from the zero point of their table as `start + unit * time`."""

    position: int
    unit: float
    start: float = 0.0


def find_clock(origin: Origin, table: RawTable, columns: list[int], sample: Chunk, convention: Convention) -> Clock:
    """Among the `columns` of `table` that may be its time. `origin` is told the zero point, and what is assumed."""
    # An "epoch" beside a date may merely count the visits.
    position = next((n for n in columns if _usual(sample(n)) > _YEARS[0]), columns[0])
    name, usual, unit = table.names[position], _usual(sample(position)), written_unit(table, position).lower()
    in_years = bool(re.fullmatch(r"a|j?yrs?|.*years?", unit) or named(".*year|yr", [name]))
    if unit == "ns" or usual > 1e15:
        if not named("obstimetcb", [name]):
            raise InputError(f"{name} is not in days; give Julian dates, ISO dates or decimal years")
        origin.time_zero = JD
        return Clock(position, NANOSECOND, GAIA)
    in_days = stated_time_zero(table, position) is not None or "jd" in name.lower() or unit in ("d", "day", "days")
    if _YEARS[0] < usual < _YEARS[1] and (in_years or not in_days):
        origin.time_zero = JD
        origin.notes.append(f"{name} is read as decimal years, of 365.25 days from J2000")
        return Clock(position, _YEAR, _J2000 - 2000 * _YEAR)
    if in_years and not usual > _YEARS[1]:
        origin.notes.append(f"{name} is read as years from an unstated date")
        return Clock(position, _YEAR)
    days = describe_time(origin, table, position, sample)
    if are_julian_dates(usual * days):
        origin.time_zero = JD
    elif usual * days > 1e7:
        raise InputError(f"times near {usual:.0f} are not in days; give Julian dates, ISO dates or decimal years")
    elif origin.time_zero is None and convention.time_zero is not None:
        origin.time_zero = convention.time_zero
        origin.notes.append(f"{name} is taken as {system_name(origin.time_zero)}, as in {convention.whose}")
    if origin.time_zero and usual * days + origin.time_zero < _FIRST_CREDIBLE:
        raise InputError(f"times near {usual:g} cannot be {system_name(origin.time_zero)}; check the column {name}")
    return Clock(position, days)


def _usual(cells: np.ndarray) -> float:
    """The median of some times, other than the zeros that stand for none."""
    dates = values.julian_dates(cells[:1000])
    try:
        times = values.numbers([cells[:1000]])[0] if dates is None else dates
    except InputError:  # as in 2014,785, whose comma only the other columns explain
        times = values.numbers([np.char.replace(cells[:1000].astype(str), ",", ".")])[0]
    times = times[np.isfinite(times) & (times != 0)]
    return float(np.median(times)) if len(times) else np.nan


def zero_beside(velocities: Observations, time: np.ndarray, zero: float | None, warnings: list[str]) -> float | None:
    """The time zero of positions at `time`, which state `zero`, for use with `velocities`."""
    if None not in (velocities.time_zero, zero):
        return zero
    finding = f"the velocities' times are {velocities.time_system} and the positions' are {system_name(zero)}"
    if max(time.min() - velocities.time[-1], velocities.time[0] - time.max()) > _NEAR:
        raise InputError(f"{finding}, so they cannot be put together; {ADVICE}")
    warnings.append(f"{finding}, and they are taken to share a zero point; {ADVICE}")
    return velocities.time_zero
