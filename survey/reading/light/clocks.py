"""One time zero for a star's light curves and its velocities.

An eclipse is over in hours, so a wrong zero point is a wrong orbit. One that is unstated is shared on less trust than
among velocities: only by data from the same season.
"""

from collections.abc import Sequence

import numpy as np

from fit.errors import InputError
from fit.spec.observations import Observations
from fit.spec.time_systems import MJD, RJD, are_julian_dates, system_name
from survey.reading.binaries.tables import Remarks
from survey.reading.light.sectors import Sector
from survey.reading.origin import DataSet
from survey.reading.times import reconcile_times

_SEASON = 100  # days
_ADVICE = "name each zero point in its heading, as in 'BJD-2457000'"


def on_one_clock(sectors: Sequence[Sector], remarks: Remarks) -> float | None:
    """Move the times of `sectors`, in place, to one time zero, and return it."""
    unstated = [own for own in sectors if own.origin.time_zero is None and not are_julian_dates(own.points["time"])]
    for sector in unstated:
        # One instrument's sectors, years apart, have been written alike.
        kin = {id(own) for own in unstated if own.passband == sector.passband or own.origin is sector.origin}
        others = [own for own in sectors if id(own) not in kin]
        alike = [own.points["time"] for own in sectors if id(own) in kin]
        if others and not any(_are_near(time, own.points["time"]) for own in others for time in alike):
            raise InputError(
                f"{sector.origin.title} does not state its time zero point, so it cannot be put together with "
                f"{others[0].origin.title}; {_ADVICE}"
            )
    sets = [DataSet(own.origin, own.points, []) for own in sectors]
    return reconcile_times(sets, remarks.notes, remarks.warnings)


def zero_beside(velocities: Observations, time: np.ndarray, zero: float | None, notes: list[str]) -> float | None:
    """The time zero of a light curve's `time`, which states `zero`, for use with `velocities`."""
    zeros = velocities.time_zero, zero
    if None not in zeros:
        return zero
    finding = f"the velocities' times are {system_name(zeros[0])} and the light curve's are {system_name(zero)}"
    # An MJD and a shortened BJD look alike, half a day apart.
    if {MJD, RJD} & {*zeros} or not _are_near(time, velocities.time):
        raise InputError(f"{finding}, so they cannot be put together; {_ADVICE}")
    notes.append(f"{finding}, and they are taken to share a zero point")
    return velocities.time_zero


def _are_near(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(max(first.min() - second.max(), second.min() - first.max()) < _SEASON)
