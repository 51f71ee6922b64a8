"""Dates as users give them, and as one star's results count them."""

import datetime
import math
import numbers
import re
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from fit import InputError, Observations
from fit.spec.time_systems import JD, UNIX, are_julian_dates, system_name, time_zero_in

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_DAY = datetime.timedelta(days=1)
_NUMBER = re.compile(r"(?:([a-z]*jd)\s*[=:]?\s*)?([-+]?\d*\.?\d+\.?)", re.IGNORECASE)
_CENTURY = 36_525.0


class Moment(NamedTuple):
    days: float  # a Julian date if it is `absolute`, and otherwise as the star's data count
    absolute: bool
    on_a_clock: bool = False  # a calendar date, in UTC
    whole_day: bool = False  # with no time of day

    @classmethod
    def of(cls, date: Any) -> "Moment":
        """From ISO text, a number with or without its system, a date of Python, NumPy or pandas, or astropy's Time."""
        if isinstance(date, np.datetime64):
            date = str(np.datetime_as_string(date))
        if isinstance(date, str):
            return cls._of_text(date.strip())
        if isinstance(date, datetime.datetime) and date == date:  # pandas' NaT is one too
            aware = date if date.tzinfo else date.replace(tzinfo=datetime.UTC)
            return cls(UNIX + (aware - _EPOCH) / _DAY, True, True)
        if type(date) is datetime.date:
            return cls(UNIX + (date - _EPOCH.date()) / _DAY, True, True, True)
        if hasattr(date, "jd"):
            return cls(float(date.jd), True)
        if isinstance(date, numbers.Real) and not isinstance(date, bool) and math.isfinite(date):
            return cls(float(date), are_julian_dates(float(date)))
        raise InputError(f"{date!r} is not a date")

    @classmethod
    def _of_text(cls, text: str) -> "Moment":
        if match := _NUMBER.fullmatch(text):
            zero, days = time_zero_in(match[1] or ""), float(match[2])
            if match[1] and not are_julian_dates(days + (zero or JD)):
                raise InputError(f"{text!r} is not a date of our era; give a whole Julian date")
            return cls.of(days + (zero or JD))
        for kind in (datetime.date, datetime.datetime):
            try:
                return cls.of(kind.fromisoformat(text))
            except ValueError:
                continue
        raise InputError(f"{text!r} is not a date: write 2027-03-01, 2027-03-01T04:30, 2461465.69 or MJD61465.19")

    @classmethod
    def now(cls) -> "Moment":
        return cls.of(datetime.datetime.now(datetime.UTC))


def calendar(julian_date: float, unit: str = "m") -> str:
    """In ISO form and UTC, to the nearest minute, or with the `unit` "D" to the day."""
    minutes = np.datetime64(round((julian_date - UNIX) * 1440), "m")
    return str(minutes.astype(f"datetime64[{unit}]"))


@dataclass(frozen=True)
class Clock:
    """The time system of the star of this `name`."""

    name: str
    zero: float | None
    last: float  # its latest epoch

    @classmethod
    def of(cls, name: str, data: Observations, time_zero: float | str | None) -> Self:
        """`time_zero` serves where `data` state none."""
        given = None if time_zero is None else _zero(time_zero)
        clock = cls(name, given if data.time_zero is None else data.time_zero, float(data.time[-1]))
        if data.time_zero is None and given is not None and not 2_410_000 < given + clock.last < 2_488_070:
            raise InputError(f"the times of {name} are near {clock.last:.0f}, so they cannot be {system_name(given)}")
        return clock

    @property
    def system(self) -> str:
        return system_name(self.zero)

    def known_zero(self) -> float:
        if self.zero is None:
            raise InputError(
                f"the times of {self.name} (the last is {self.last:.2f}) do not state their zero point, so they "
                "cannot be set beside a calendar. Give it with --time-zero, as 2450000, MJD or BKJD, or give dates as "
                "plain numbers that count as those times do, and no site"
            )
        return self.zero

    def time_of(self, moment: Moment) -> float:
        """As the star's data count."""
        time = moment.days - self.known_zero() if moment.absolute else moment.days
        if abs(time - self.last) > _CENTURY:
            raise InputError(
                f"{moment.days:.12g} is over a century from the data of {self.name}, which end at {self.last:.2f} "
                f"({self.system}); give a calendar date, a whole Julian date or its system, as in MJD61465"
            )
        return time

    def date_of(self, time: float) -> str | None:
        return None if self.zero is None else calendar(time + self.zero)


def _zero(given: float | str) -> float:
    zero = time_zero_in(str(given))
    if zero is None:
        raise InputError(f"the time zero is a Julian date such as 2450000, or MJD, RJD, BTJD or BKJD, not {given!r}")
    return zero
