"""Are a star's velocities in one unit? A plain mismatch is refused, and a doubtful one is reported."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from statistics import median

import numpy as np

from fit.errors import InputError
from survey.reading.origin import DataSet, Origin

_SMALLEST_ERROR = 0.03  # m/s


@dataclass(eq=False)
class Summary:
    """One instrument in one file, and of a binary one star. Its spread is needed only beside another's."""

    origin: Origin
    title: str
    rv: np.ndarray
    error: float
    start: float
    end: float
    is_second: bool  # a faint star may have any errors, and a light one any amplitude

    @cached_property
    def scatter(self) -> float:
        return max(float(self.rv.std()), self.error)

    @cached_property
    def extent(self) -> float:
        return max(float(np.ptp(self.rv)), self.error)


def summarise(sets: Sequence[DataSet]) -> list[Summary]:
    """One summary for each instrument of each of a star's data `sets`."""
    summaries = []
    for origin, records, instruments in sets:
        codes, second = records["instrument"].tolist(), records["component"] == 2
        groups, has_several = sorted({*zip(codes, second.tolist(), strict=True)}), len({*codes}) > 1
        for code, is_second in groups:
            own = records[(records["instrument"] == code) & (second == is_second)] if len(groups) > 1 else records
            title, time = origin.title + f" ({instruments[code]})" * has_several, own["time"]
            error = median(own["err"].tolist())
            summaries.append(Summary(origin, title, own["rv"], error, time[0], time[-1], is_second))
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
            b for b in summaries if b is not a and len(b.rv) >= 20 and min(a.end, b.end) - max(a.start, b.start) > 365
        ]
        peers = [b for b in peers if b.is_second == a.is_second]
        if peers and a.scatter > 5 * a.error and (ratio := a.extent / max(b.extent for b in peers)) > 5:
            notes.append(f"{a.title}: its velocities span {ratio:.0f} times the range of others from the same years")
    return list(dict.fromkeys(notes))
