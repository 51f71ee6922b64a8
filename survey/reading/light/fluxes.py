"""The headings of fluxes and magnitudes."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from survey.reading.columns import lookup
from survey.reading.names import ERR, candidates, matching, simplified
from survey.reading.passbands import passband_named
from survey.reading.table import RawTable

_KIND = re.compile(r"(?i)flux(?:es)?|mag(?:nitude)?s?")
_UNIT = re.compile(r"(?i)(?<![a-z])(?:ppm|ppt|percent|mmag)(?![a-z])|%")
_BRACKETS = re.compile(r"[\[(]([^\[\]()]*)[\])]")
# Reductions, from the least treated: detrending bends eclipses.
_TREATMENTS = (
    "",
    "sap|raw|aper|aperture",
    "(?:rel|relative|norm|normed|normali[sz]ed|d|delta|diff|differential)(?:t1)?",  # T1 is AstroImageJ's target
    "pdc|pdcsap|corr?|corrected|cal|psf",
    "kspsap|det|dtr|detrended|flat|flattened",
)
FRACTIONS = {"ppm": 1e-6, "ppt": 1e-3, "percent": 1e-2, "%": 1e-2}


class Heading(NamedTuple):
    """Of a column of fluxes or magnitudes. Headings sort from the most useful."""

    is_magnitude: bool
    treatment: int
    passband: str


@lru_cache(maxsize=4096)
def parse(name: str, unit: str = "") -> Heading | None:
    """What a column of this `name` and `unit` holds, if it is a star's brightness."""
    bare = _UNIT.sub("", _BRACKETS.sub("", name))
    in_magnitudes = any(re.fullmatch("m?mag", text.strip()) for text in (unit, *_BRACKETS.findall(name)))
    kind = _KIND.search(bare)
    rest = re.sub("(?i)transit", "", _KIND.sub("", bare, count=1))  # Gaia's word for a visit
    is_magnitude = in_magnitudes or bool(kind and kind[0][0] in "mM")
    if kind:
        for rank, treatment in enumerate(_TREATMENTS):
            if re.fullmatch(treatment, simplified(rest)):
                bands = (passband_named(text) for text in _BRACKETS.findall(name))
                return Heading(is_magnitude, rank, next(filter(None, bands), ""))
    rest = "Gaia_G" if bare.lower().startswith("g_transit") and simplified(rest) == "g" else rest
    rest = rest.upper() if kind and re.fullmatch("[br]p_", rest) else rest
    band = passband_named(rest) if (kind or in_magnitudes) and not is_colour(name) else None
    return Heading(is_magnitude, 0, band) if band else None


def is_colour(name: str) -> bool:
    """Whether `name` is a difference of passbands, such as V-R."""
    return [bool(passband_named(part)) for part in _BRACKETS.sub("", name).split("-")] == [True, True]


def headings(table: RawTable) -> dict[int, Heading]:
    """The columns of `table` that hold a star's brightness, by position."""
    return {n: own for n, name in enumerate(table.names) if (own := parse(name, table.units.get(n, "")))}


def unit_of(table: RawTable, position: int) -> str:
    """The unit of the column at `position` of `table`, if it is one of `FRACTIONS` or mmag. Others do not matter."""
    match = _UNIT.search(f"{table.names[position]} {table.units.get(position, '')}")
    return match[0].lower() if match else ""


def errors_of(position: int, names: Sequence[str]) -> list[int]:
    """Positions of the `names` that mean the error of the column at `position`, the likeliest first."""
    name, *others = (simplified(_UNIT.sub("", text)) for text in (names[position], *names))
    before, kind, after = re.findall("(.*?)(flux|magnitude|mag|$)(.*)", name)[0]
    patterns = [f"(?:s|d|{ERR}){name}|{name}{ERR}", f"{before}{kind}{ERR}{after}"]
    patterns += [f"{ERR}{before}{after}|{before}{ERR}{after}|{before}{after}{ERR}"] * bool(before + after)
    found = [n for pattern in patterns for n, other in enumerate(others) if re.fullmatch(pattern, other)]
    # e_Rmag and e_rmag differ only in case.
    letters = _KIND.sub("", _BRACKETS.sub("", names[position])).strip(" _")
    return sorted(dict.fromkeys(found), key=lambda n: letters not in re.sub(f"(?i)mag|flux|{ERR}r?_|err", "", names[n]))


def roles_in(names: Sequence[str], given: Mapping[str, str]) -> set[str]:
    """What these `names` show of a light curve's header, as the roles of a table of velocities."""
    named = {given.get(role, "").casefold() for role in ("flux", "mag")} - {""}
    found = [n for n, name in enumerate(names) if parse(name) or (name.casefold() in named and not name.isdecimal())]
    if not found:
        return set()
    return {"rv", *["err"] * bool(errors_of(found[0], names)), *["time"] * bool(times_in(names))}


def times_in(names: Sequence[str]) -> list[int]:
    """Positions of the `names` that suit a light curve's time best. A catalogue has an epoch beside a magnitude."""
    found = candidates("time", names) or matching("gtransittime", names)
    return [n for n in found if simplified(names[n]) != "epoch"]


def named_by_user(table: RawTable, given: Mapping[str, str]) -> int | None:
    """The column of `table` that the user has `given` as the flux or magnitude, if it has that one."""
    name = given.get("flux") or given.get("mag")
    return lookup(name, table.names) if name else None
