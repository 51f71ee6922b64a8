"""Do a star's files belong together? A plain mismatch is refused, and a doubtful one is reported."""

from collections.abc import Sequence
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from fit.errors import InputError
from survey.reading.names import time_zero_in
from survey.reading.rows import Origin

_FULL_JD = 2_300_000
_PLAIN_GAP = 20_000  # days: less than the 50,000 between two ways of shortening a Julian date
_ODD_GAP = 3650
_SMALLEST_ERROR = 0.03  # m/s


class DataSet(NamedTuple):
    """One star's clean records from one file, in days and, if the unit is known, m/s."""

    origin: Origin
    records: np.ndarray


def postdates_its_paper(data: DataSet) -> bool:
    year = 2000 + (np.median(data.records["time"]) - 2_451_545) / 365.25
    return data.origin.published is not None and bool(year > data.origin.published + 2)


def check_times(sets: Sequence[DataSet]) -> list[str]:
    """Warnings, or an InputError."""
    short = [data for data in sets if data.records["time"][-1] < _FULL_JD]
    for a, b in combinations([data.origin for data in short], 2):
        zeros = [time_zero_in(origin.time_name) for origin in (a, b)]
        # A shortened BJD drops whole days, so it is half a day from an MJD.
        half_a_day = 2_400_000.5 in zeros and all("jd" in origin.time_name.lower() for origin in (a, b))
        if zeros[0] != zeros[1] and (None not in zeros or half_a_day):
            raise InputError(
                f"{a.title} counts time as {a.time_name} and {b.title} as {b.time_name}; "
                "put them on one time zero point"
            )

    time = np.concatenate([data.records["time"] for data in sets])
    titles = np.repeat([data.origin.title for data in sets], [len(data.records) for data in sets])
    order = np.argsort(time, kind="stable")
    if abs(middle := np.median(time)) > 1e7:
        raise InputError(f"{titles[0]}: times near {middle:.0f} are not in days; give Julian dates or ISO dates")
    if len(time) < 2 or _FULL_JD < time.min() <= time.max() < _FULL_JD + 200_000:
        return []
    widest = np.argmax(np.diff(time[order]))
    before, after = order[widest], order[widest + 1]
    gap = time[after] - time[before]
    rest = np.ptp(time) - gap
    jump = f"times jump from {time[before]:.1f} in {titles[before]} to {time[after]:.1f} in {titles[after]}"
    if gap > max(_PLAIN_GAP, rest):
        raise InputError(f"{jump}; put them on one time zero point")
    if gap > max(_ODD_GAP, rest) and titles[before] != titles[after]:
        return [f"{jump}; do they share a time zero point?"]
    return []


class _Summary(NamedTuple):
    origin: Origin
    title: str
    error: float
    scatter: float
    extent: float
    start: float
    end: float
    rows: int


def _summaries(data: DataSet) -> list[_Summary]:
    summaries = []
    codes = np.unique(data.records["instrument"])
    for code in codes:
        rows = data.records[data.records["instrument"] == code]
        title = data.origin.title + (f" ({list(data.origin.instruments)[code]})" if len(codes) > 1 else "")
        error = float(np.median(rows["err"]))
        scatter = max(float(np.std(rows["rv"])), error)
        extent, (start, end) = max(float(np.ptp(rows["rv"])), error), rows["time"][[0, -1]]
        summaries.append(_Summary(data.origin, title, error, scatter, extent, start, end, len(rows)))
    return summaries


def check_units(sets: Sequence[DataSet]) -> list[str]:
    """Warnings, or an InputError."""
    known = [data.origin.title for data in sets if data.origin.unit_from]
    if known and (unknown := [data.origin.title for data in sets if not data.origin.unit_from]):
        raise InputError(f"{known[0]} states its velocity unit but {unknown[0]} does not; give it with --rv-unit")

    warnings = []
    summaries = [summary for data in sets for summary in _summaries(data)]
    for a, b in permutations(summaries, 2):
        errors, scatters = a.error / b.error, a.scatter / b.scatter
        if min(errors, scatters) > 10 and errors * scatters > 150**2:
            finding = f"{a.title} has {errors:,.0f} times the errors and {scatters:,.0f} times the scatter of {b.title}"
            if a.origin is not b.origin and not a.origin.unit_from == b.origin.unit_from == "file":
                raise InputError(f"{finding}, so their units differ; state each file's unit, as in 'rv (km/s)'")
            warnings.append(f"{finding}; are they in the same unit?")
    # No other data set contradicts a unit that is wrong for all of them, and every mass would be 1,000 times too small.
    for a in summaries:
        if a.origin.unit_from == "option" and a.error < _SMALLEST_ERROR:
            warnings.append(f"{a.title}: should --rv-unit be km/s? As given, its errors are {a.error:.2g} m/s")
    return warnings[:1]


def oddities(sets: Sequence[DataSet]) -> list[str]:
    """Notes on data sets that stand out in ways that their own jitter absorbs."""
    summaries = [summary for data in sets for summary in _summaries(data)]
    notes = []
    for a in summaries:
        if a.origin.unit_from == "file" and a.error < _SMALLEST_ERROR:
            notes.append(f"{a.title}: errors of {a.error:.2g} m/s are too small to be true")
        peers = [
            b for b in summaries if b is not a and b.rows >= 20 and min(a.end, b.end) - max(a.start, b.start) > 365
        ]
        if peers and a.scatter > 5 * a.error and (ratio := a.extent / max(b.extent for b in peers)) > 5:
            notes.append(f"{a.title}: its velocities span {ratio:.0f} times the range of others from the same years")
    return notes
