"""The times at which a star could be observed, night by night."""

import math
import numbers
from typing import NamedTuple

import numpy as np

from fit import InputError
from survey.planning.dates import Clock, Moment, calendar
from survey.planning.sky import Site, Sky
from survey.reading.positions import Position

MOST_NIGHTS = 400
_A_DAY = 72  # slots, so one in 20 minutes
_MARGIN = 0.5 / 24  # days, on each side of the hours at which a star has been observed


class Slots(NamedTuple):
    time: np.ndarray  # as the star's data count
    night: np.ndarray  # counted from the first
    airmass: np.ndarray  # NaN without a site
    first_evening: float | None  # a Julian date within the calendar day on which the first night begins

    def evening(self, index: int) -> str | None:
        """The local date on which the night of the slot with this `index` begins."""
        return None if self.first_evening is None else calendar(self.first_evening + self.night[index], "D")


def find_slots(
    clock: Clock, observed: np.ndarray, start: Moment, nights: int, site: Site | None, position: Position | None
) -> Slots:
    """In so many `nights` from `start`, for a star with this `clock` that has been `observed` at these times.

    With a `site`, they are those at which its `position` is up in a dark sky. With none, they keep to the hours of the
    day at which it has been observed.
    """
    if not (isinstance(nights, numbers.Integral) and 1 <= nights <= MOST_NIGHTS):
        raise InputError(f"nights must be a whole number from 1 to {MOST_NIGHTS}, not {nights!r}")
    if site is None and position is not None:
        raise InputError("coordinates say when a star is up only with a site")
    if site is not None and position is None:
        raise InputError(f"{clock.name} has no coordinates: give its ra and dec with --stars")
    time, zero = clock.time_of(start), clock.zero or 0.0
    # Noon, as a share of a day after that of Greenwich, where a Julian day begins.
    noon, reach = (-site.longitude / 360, 0.5) if site else _usual_hours(observed + zero)
    day = math.floor(time + zero + 0.5) if start.whole_day else math.floor(time + zero - noon)
    # On whole twenty minutes of the clock.
    dates = (math.ceil((day + noon) * _A_DAY) + np.arange(nights * _A_DAY)) / _A_DAY
    night, airmass = np.arange(len(dates)) // _A_DAY, np.full(len(dates), np.nan)
    if site and position is not None:
        clock.known_zero()
        allowed = ~np.isnan(airmass := Sky(site, dates).airmass(position))
    else:
        allowed = np.abs(dates - night - (day + noon + 0.5)) <= reach
    allowed &= start.whole_day | (dates >= time + zero)
    if not allowed.any():
        limits = (
            f" below airmass {site.airmass:g} with the Sun {site.twilight:g}° down" if site else " at its usual hours"
        )
        during = f"the {nights} nights from" if nights > 1 else "the night of"
        first = f"{time:.2f}" if clock.zero is None else calendar(day, "D")
        raise InputError(f"{clock.name} cannot be observed{limits} in {during} {first}")
    return Slots(dates[allowed] - zero, night[allowed], airmass[allowed], None if clock.zero is None else day)


def _usual_hours(dates: np.ndarray) -> tuple[float, float]:
    """The middle of the longest part of the day with none of these `dates`, and half the length of the rest."""
    hours = np.sort(dates % 1)
    gaps = np.diff(hours, append=hours[0] + 1)
    noon = (hours[gaps.argmax()] + gaps.max() / 2 + 0.5) % 1 - 0.5
    return float(noon), float(1 - gaps.max()) / 2 + _MARGIN
