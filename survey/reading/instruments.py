"""Name a star's instruments: each name is one zero point of its velocities."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from fit.errors import InputError
from fit.spec.time_systems import JD, RJD, are_julian_dates
from survey.reading.options import NewZeroPoint
from survey.reading.origin import DataSet


def instrument_labels(sets: Sequence[DataSet]) -> np.ndarray:
    """One label for each row of `sets`. Files never share a label, since each has its own zero point."""
    codes = [data.records["instrument"].tolist() for data in sets]
    labels = {
        (n, code): data.instruments[code] or data.origin.stem for n, data in enumerate(sets) for code in {*codes[n]}
    }
    for detail in ("stem", "title") if len(labels) > 1 else ():
        uses = Counter(labels.values())
        for n, code in [key for key, label in labels.items() if uses[label] > 1]:
            own, where = sets[n].instruments[code], getattr(sets[n].origin, detail)
            labels[n, code] = f"{own} ({where})" if own else where
    return np.array([labels[n, code] for n, own in enumerate(codes) for code in own])


def spelt_twice(data: DataSet) -> list[str]:
    """A warning if two instruments of `data` differ only in letter case or punctuation."""
    spellings: dict[str, str] = {}
    codes = sorted({*data.records["instrument"].tolist()})
    for label in (data.instruments[code] for code in codes if len(codes) > 1):
        bare = re.sub(r"[\s._-]", "", unicodedata.normalize("NFKC", label).casefold())
        # Single letters are codes, in which case may matter.
        if (other := spellings.setdefault(bare, label)) != label and len(bare) > 1:
            return [f"{data.origin.title}: {other} and {label} are fitted as two instruments; are they one?"]
    return []


def is_instrument(label: str, name: str) -> bool:
    """Whether `label` is that of the instrument that the user calls `name`, in any file and at any date."""
    label, name = label.casefold(), name.casefold()
    return label == name or label.startswith((f"{name} (", f"{name} from "))


def with_new_zero_points(
    sets: Sequence[DataSet], labels: np.ndarray, time_zero: float | None, steps: Sequence[NewZeroPoint]
) -> np.ndarray:
    """The `labels` of the rows of `sets`, whose times count from `time_zero`, with a new one after each of `steps`.

    An archive's own upgrade is a step too. An instrument with no rows before a step keeps its label.
    """

    if not steps and not any(data.origin.archive.upgrade for data in sets):
        return labels
    time = np.concatenate([data.records["time"] for data in sets])
    rows_of = np.repeat(np.arange(len(sets)), [len(data.records) for data in sets])
    dated = [(_own_time(step, time, time_zero), step, np.ones(len(time), bool)) for step in steps]
    for n, data in enumerate(sets):
        if upgrade := data.origin.archive.upgrade:
            step = NewZeroPoint(f"{upgrade:.0f}")
            dated.append((_own_time(step, time, time_zero), step, rows_of == n))
    renamed = labels.astype(object)
    for start, step, concerned in sorted(dated, key=lambda item: item[0]):
        for label in {*labels[concerned].tolist()}:
            if step.instrument is None or is_instrument(label, step.instrument):
                before, after = (labels == label) & (time < start), (labels == label) & (time >= start)
                if {*renamed[before]} & {*renamed[after]}:
                    renamed[after] = f"{label} from {step.date}"
    return renamed.astype(str)


def _own_time(step: NewZeroPoint, time: np.ndarray, time_zero: float | None) -> float:
    """The date of `step` as the star's times are counted."""
    if not are_julian_dates(step.time):
        if time_zero == JD:
            raise InputError(f"--new-zero-point {step.date}: the times are whole Julian dates, so give one too")
        return step.time
    if time_zero is not None:
        return step.time - time_zero
    # Such times are JD − 2400000 or MJD, and half a day matters only to a row that lies within it.
    start = step.time - RJD
    if 40_000 < np.median(time) < 80_000 and not ((time >= start - 0.5) & (time < start)).any():
        return start
    raise InputError(
        f"a new zero point starts at {step.date}, but times near {np.median(time):.0f} do not say how they are "
        "counted; name that in their heading, as in 'BJD-2450000', or give the date as they are counted"
    )
