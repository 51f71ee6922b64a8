"""Ways of counting days. Each is known by its time zero: the Julian date at which it reads 0."""

import re
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from fit.errors import InputError

JD = 0.0
MJD = 2_400_000.5
RJD = 2_400_000.0
BTJD = 2_457_000.0
BKJD = 2_454_833.0
GAIA = 2_455_197.5
UNIX = 2_440_587.5

_NAMES = {JD: "JD", MJD: "MJD", BTJD: "BTJD", BKJD: "BKJD"}
_WORDS = {"mjd": MJD, "mbjd": MJD, "mhjd": MJD, "rjd": RJD, "btjd": BTJD, "tbjd": BTJD, "bkjd": BKJD, "kbjd": BKJD}
# 2450000, 2,450,000.5, 2 450 000 or 2.45e6
WRITTEN_ZERO = re.compile(r"(?<![\d.])(2[, ]?4\d\d[, ]?\d{3}(?:\.\d+)?|2\.4\d*[eE]\+?0?6)(?!\d)")


def time_zero_in(text: str) -> float | None:
    """The time zero that `text`, a heading or a unit, states. A bare "JD" states none: it is often shortened."""
    if match := WRITTEN_ZERO.search(text):
        return float(re.sub("[, ]", "", match[1]))
    lower = text.lower()
    if re.search(r"modified\W+(?:\w+\W+)?julian", lower):
        return MJD
    if re.search(r"reduced\W+(?:\w+\W+)?(?:julian|[bh]?jd)", lower):
        return RJD
    if match := re.search(r"mjd\s*[-−–]\s*(5\d{4})(?!\d)", lower):
        return MJD + float(match[1])
    return next((zero for word, zero in _WORDS.items() if word in lower), None)


def system_name(time_zero: float | None) -> str:
    """The name that results give the system with this `time_zero`."""
    return "unstated" if time_zero is None else _NAMES.get(time_zero, f"JD-{time_zero:.12g}")


def are_julian_dates(times: ArrayLike) -> bool:
    """Whether most of `times` are whole Julian dates, between the years 1585 and 2132, which need no label."""
    days = np.atleast_1d(times)
    return bool(2 * np.count_nonzero((days > 2_300_000) & (days < 2_500_000)) > np.count_nonzero(~np.isnan(days)))


def resolved_zero(times: np.ndarray, stated: float | None, given: float | None) -> float | None:
    """The time zero of `times`, from their size, from what their column `stated`, and from what was `given`."""
    if given is not None and not (isinstance(given, Real) and (given == JD or are_julian_dates(given))):
        raise InputError(f"time_zero must be 0 or a Julian date, such as 2400000.5 for MJD, not {given!r}")
    zero = JD if are_julian_dates(times) else stated
    if given is not None and zero not in (None, given):
        raise InputError(f"time is in {system_name(zero)}, but time_zero says {system_name(given)}")
    return zero if given is None else float(given)
