"""Put a star's files on one time zero point, and find the dates that cannot be right."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fit.errors import InputError
from fit.spec.time_systems import JD, MJD, RJD, are_julian_dates, system_name
from survey.reading.origin import DataSet

_FIRST_SPECTRUM, _LAST_CREDIBLE = 2_410_000, 2_488_070  # 1886 and 2100
_PLAIN_GAP = 20_000  # days: less than the 50,000 between two ways of shortening a Julian date
_ODD_GAP = 3650
_SHORTENED = 1e6  # times below this are no whole Julian dates


def postdates_its_paper(data: DataSet) -> bool:
    """Whether `data` were taken years after the paper that their file cites."""
    if data.origin.published is None:
        return False
    return bool(2000 + (np.median(data.records["time"]) - 2_451_545) / 365.25 > data.origin.published + 2)


def without_stray_dates(data: DataSet, dropped: Counter[str], warnings: list[str]) -> DataSet:
    """Name in `warnings` the few rows of `data` that lie far from all others; drop those whose date is impossible."""
    time = data.records["time"]
    few = max(1, min(3, len(time) // 10))
    if len(time) < 5 or time[-1] - time[0] < _ODD_GAP:
        return data
    start, end = time[few], time[-1 - few]
    reach = max(_ODD_GAP, 3 * (end - start))
    stray = (time < start - reach) | (time > end + reach)
    # A shortened date among whole ones is no slip of a digit, and is refused later.
    if not stray.any() or (time[stray] > _SHORTENED).any() != (start > _SHORTENED):
        return data
    impossible = stray & are_julian_dates(time) & ((time < _FIRST_SPECTRUM) | (time > _LAST_CREDIBLE))
    for row in np.flatnonzero(stray):
        years = max(start - time[row], time[row] - end) / 365.25
        verdict = ", so it is left out" if impossible[row] else "; is its date right?"
        warnings.append(f"{data.origin.title}: the row at time {time[row]} is {years:.0f} years from the rest{verdict}")
    if impossible.any():
        dropped["impossible date"] += int(impossible.sum())
    return data._replace(records=data.records[~impossible])


def reconcile_times(sets: Sequence[DataSet], notes: list[str], warnings: list[str]) -> float | None:
    """Move the times of `sets`, in place, to one time zero, and return it. It is None if no file states one.

    Files that agree keep theirs, and others become Julian dates. Remarks are added to `notes` and `warnings`.
    """
    zeros = [_time_zero(data, notes) for data in sets]
    stated = {zero: data.origin for data, zero in zip(sets, zeros, strict=True) if zero is not None}
    for origin in (data.origin for data, zero in zip(sets, zeros, strict=True) if zero is None and stated):
        counts = " and ".join(f"{own.title} counts time as {system_name(zero)}" for zero, own in stated.items())
        finding = f"{counts}, but {origin.title} does not state its time zero point"
        advice = "name it in the heading, as in 'MJD' or 'BJD-2400000'"
        # A shortened BJD drops whole days, so it is half a day from an MJD.
        is_shortened_jd = "jd" in origin.time_name.lower()
        if len(stated) > 1 or JD in stated or (MJD in stated and is_shortened_jd):
            raise InputError(f"{finding}; {advice}")
        if MJD in stated or (RJD in stated and not is_shortened_jd):
            warnings.append(f"{finding}, and may be half a day off; {advice}")
        else:
            notes.append(f"{finding}, and is taken to share that one")
    if len(stated) > 1:
        for data, zero in zip(sets, zeros, strict=True):
            data.records["time"] += zero
            if zero:
                notes.append(f"{data.origin.title}: times are converted from {system_name(zero)} to JD")
    warnings += _check_gaps(sets)
    return JD if len(stated) > 1 else next(iter(stated), None)


def _time_zero(data: DataSet, notes: list[str]) -> float | None:
    """The values overrule a heading: archives add the zero point back, and keep the name."""
    time, stated = data.records["time"], data.origin.time_zero
    if are_julian_dates(time):
        return JD
    middle = time[len(time) // 2]
    if stated is not None and not _FIRST_SPECTRUM < stated + middle < _LAST_CREDIBLE:
        finding = f"times near {middle:.0f} cannot be {system_name(stated)}, so their zero point counts as unstated"
        notes.append(f"{data.origin.title}: {finding}")
        return None
    return stated


def _check_gaps(sets: Sequence[DataSet]) -> list[str]:
    """A jump in the times gives away zero points that no heading names."""
    if all(_FIRST_SPECTRUM < own < _LAST_CREDIBLE for data in sets for own in data.records["time"].tolist()):
        return []
    time = np.concatenate([data.records["time"] for data in sets])
    order = np.argsort(time, kind="stable")
    if abs(middle := time[order[len(time) // 2]]) > 1e7:
        title = sets[0].origin.title
        raise InputError(f"{title}: times near {middle:.0f} are not in days; give Julian dates or ISO dates")
    if len(time) < 2 or are_julian_dates(time[order[[0, -1]]]):
        return []
    titles = np.repeat([data.origin.title for data in sets], [len(data.records) for data in sets])
    widest = np.argmax(np.diff(time[order]))
    before, after = order[widest], order[widest + 1]
    gap = time[after] - time[before]
    rest = np.ptp(time) - gap
    jump = f"times jump from {time[before]:.1f} in {titles[before]} to {time[after]:.1f} in {titles[after]}"
    is_stated = all(data.origin.time_zero is not None for data in sets)
    if gap > max(_PLAIN_GAP, rest):
        raise InputError(f"{jump}; put them on one time zero point")
    if gap > max(_ODD_GAP, rest) and titles[before] != titles[after] and not is_stated:
        return [f"{jump}; do they share a time zero point?"]
    return []
