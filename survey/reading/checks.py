"""Are a star's velocities in one unit? A plain mismatch is refused, and a doubtful one is reported."""

from collections.abc import Sequence
from itertools import permutations
from statistics import median
from typing import NamedTuple

from fit.errors import InputError
from survey.reading.origin import DataSet, Origin

_SMALLEST_ERROR = 0.03  # m/s


class Summary(NamedTuple):
    """One instrument in one file, and of a binary one star."""

    origin: Origin
    title: str
    error: float
    scatter: float
    extent: float
    start: float
    end: float
    rows: int
    is_second: bool  # a faint star may have any errors, and a light one any amplitude


def summarise(sets: Sequence[DataSet]) -> list[Summary]:
    """One summary for each instrument of each of a star's data `sets`."""
    summaries = []
    for origin, records, instruments in sets:
        codes = sorted(set(records["instrument"].tolist()))
        second = records["component"] == 2
        for code, is_second in sorted({*zip(records["instrument"].tolist(), second.tolist(), strict=True)}):
            own = (records["instrument"] == code) & (second == is_second)
            time, rv, error = records["time"][own], records["rv"][own], median(records["err"][own].tolist())
            title = origin.title + (f" ({instruments[code]})" if len(codes) > 1 else "")
            scatter, extent = max(float(rv.std()), error), max(float(rv.max() - rv.min()), error)
            summaries.append(Summary(origin, title, error, scatter, extent, time[0], time[-1], len(rv), is_second))
    return summaries


def check_units(summaries: Sequence[Summary]) -> list[str]:
    """Warnings about the `summaries` of a star's instruments, or an InputError."""
    known = [own.origin.title for own in summaries if own.origin.unit_from]
    if known and (unknown := [own.origin.title for own in summaries if not own.origin.unit_from]):
        raise InputError(f"{known[0]} states its velocity unit but {unknown[0]} does not; give it with --rv-unit")

    warnings = []
    for a, b in permutations(summaries, 2):
        errors, scatters = a.error / b.error, a.scatter / b.scatter
        if a.is_second == b.is_second and min(errors, scatters) > 10 and errors * scatters > 150**2:
            finding = f"{a.title} has {errors:,.0f} times the errors and {scatters:,.0f} times the scatter of {b.title}"
            if a.origin is not b.origin and not a.origin.unit_from == b.origin.unit_from == "file":
                raise InputError(f"{finding}, so their units differ; state each file's unit, as in 'rv (km/s)'")
            warnings.append(f"{finding}; are they in the same unit?")
    # No other data set contradicts a unit that is wrong for all of them, and every mass would be 1,000 times too small.
    for a in summaries:
        if a.origin.unit_from == "option" and a.error < _SMALLEST_ERROR:
            warnings.append(f"{a.title}: should --rv-unit be km/s? As given, its errors are {a.error:.2g} m/s")
    return warnings[:1]


def oddities(summaries: Sequence[Summary]) -> list[str]:
    """Notes on those of a star's `summaries` that stand out in ways that their own jitter absorbs."""
    notes = []
    for a in summaries:
        if a.origin.unit_from == "file" and a.error < _SMALLEST_ERROR:
            notes.append(f"{a.title}: errors of {a.error:.2g} m/s are too small to be true")
        peers = [
            b for b in summaries if b is not a and b.rows >= 20 and min(a.end, b.end) - max(a.start, b.start) > 365
        ]
        peers = [b for b in peers if b.is_second == a.is_second]
        if peers and a.scatter > 5 * a.error and (ratio := a.extent / max(b.extent for b in peers)) > 5:
            notes.append(f"{a.title}: its velocities span {ratio:.0f} times the range of others from the same years")
    return list(dict.fromkeys(notes))
