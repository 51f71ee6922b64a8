"""What the name of a light curve's file gives away."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from survey.reading.designations import names_a_spectrograph
from survey.reading.light.missions import is_mast_curve
from survey.reading.passbands import passband_named

# Kepler-16 and K2-24 are stars, which any telescope may observe.
_MISSION = re.compile(r"(?i)(?<![a-z])(?:(tess)(?![a-z])|(?:kepler|k2)(?![a-z]|[-_ ]?\d)|kplr|ktwo)")
_OF_A_CURVE = r"tess|kepler(?![-_ ]?\d)|[ls]?lc|light(?:[-_ ]?curves?)?|phot(?:ometry)?|flux|mags?|ztf|asas-?sn"
_OF_A_PART = r"(?:s|q|c|sector|quarter|campaign)[-_ ]?\d+|spoc|qlp|rvs?|vels|velocities"
_CURVE = re.compile(rf"(?i)(?<![a-z])(?:{_OF_A_CURVE})(?![a-z])")
_NO_STAR = re.compile(rf"(?i)(?<![a-z\d])(?:{_OF_A_CURVE}|{_OF_A_PART})(?![a-z\d])|[\W_]")
_VELOCITIES = re.compile(r"(?i)(?<![a-z])(?:rvs?|vels?|velocit(?:y|ies)|rdb)(?![a-z])")


def passband_in(stem: str) -> str | None:
    """The passband in a file's `stem`. A letter counts only at the end: U_Cep is a star."""
    if match := _MISSION.search(stem):
        return "TESS" if match[1] else "Kepler"
    last = re.split(r"[-_. ]", re.sub(r"(?i)[-_. ]?(?:band|filter|mag|lc)$", "", stem))[-1]
    return passband_named(last) if last not in ("K", "T", "K2") else None


def suggests_a_curve(name: str) -> bool:
    """Whether a file of this `name` is likely to hold a light curve."""
    return is_mast_curve(name) or _CURVE.search(name) is not None


def suggests_velocities(name: str) -> bool:
    """Whether a file of this `name` is likely to hold velocities."""
    return _VELOCITIES.search(name) is not None or names_a_spectrograph(name.replace("_", " "))


def namesakes(stems: Collection[str], others: Iterable[str]) -> dict[str, list[str]]:
    """For each of the light curves' `stems`, those of them and of `others` that differ only in naming the data."""
    groups = defaultdict(list)
    for name in sorted({*stems, *others}):
        groups[_NO_STAR.sub("", name).lower()].append(name)
    return {stem: group for group in groups.values() if len(group) > 1 for stem in group if stem in stems}
