"""Units as files spell them."""

import re

from fit.errors import InputError
from fit.spec.time_systems import time_zero_in

_METRES = {"m": 1.0, "km": 1000.0, "cm": 0.01}
_VELOCITY = re.compile(r"(m|km|cm)(?:/s|/sec|ps|s|s-1|s⁻¹)")
_MENTION = re.compile(r"(\d *)?(?<![a-z])((?:k|c)?m(?: ?/ ?s(?:ec)?|[ .]?s\^?-1))(?![a-z/^])", re.IGNORECASE)
_DAYS = re.compile(r"d|days?|[a-z]{0,3}jd.*|tdb|utc|tt|tcb")


def _plain(unit: str) -> str:
    return re.sub(r"[\s.*^{}$()\[\]]", "", unit.lower().replace("−", "-"))


def is_velocity(unit: str) -> bool:
    return _VELOCITY.fullmatch(_plain(unit)) is not None


def mentioned_in(text: str) -> list[str]:
    """The velocity units that `text` names, other than after a number, as in "vsini = 3 km/s"."""
    return [match[2] for match in _MENTION.finditer(text) if not match[1]]


def metres_per_second(unit: str) -> float:
    """How many m/s one `unit` is."""
    match = _VELOCITY.fullmatch(_plain(unit))
    return _METRES[match[1]] if match else convert(unit, "m/s", "velocity")


def days(unit: str) -> float:
    """How many days one `unit` is."""
    return 1.0 if _DAYS.fullmatch(_plain(unit)) or time_zero_in(unit) else convert(unit, "d", "time")


def convert(unit: str, target: str, kind: str) -> float:
    from astropy.units import Unit

    try:
        return float(Unit(re.sub(r"(?<=[a-z]{3})s$", "", unit)).to(target))
    except (ValueError, TypeError):
        raise InputError(f"{unit!r} is not a unit of {kind}") from None
