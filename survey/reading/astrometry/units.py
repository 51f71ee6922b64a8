"""The units of positions and angles: as a table states them, or as the tables of its form have them."""

import re
from typing import NamedTuple

import numpy as np

from fit.errors import InputError
from survey.reading.astrometry.columns import UNIT_SUFFIX
from survey.reading.origin import Origin
from survey.reading.table import RawTable

# Each unit's spellings, and its size in mas or in degrees.
_OFFSETS = {
    "mas": ("mas|milli-?arcsec(?:ond)?s?|marcsec", 1.0),
    "µas": ("[uµμ]as|micro-?arcsec(?:ond)?s?|uarcsec", 1e-3),
    "arcsec": ("arc[- ]?sec(?:ond)?s?|asec|arcs|^as$|^(?:\"|''|″|′′|”)$", 1e3),
}
_ANGLES = {"deg": ("deg(?:ree)?s?|°|∘", 1.0), "rad": ("rad(?:ian)?s?", 180 / np.pi)}
_NO_UNIT = re.compile(r"[-\s]*|[jb]?(?:2000|1950)(?:\.0)?|icrs|e(?:ast)? of n(?:orth)?|1 ?(?:σ|sigma)", re.IGNORECASE)
_TURN = 2 * np.pi + 0.005  # as 6.284 or 6.28 may be printed
_USUAL = {"mas": (2.0, 1e5), "arcsec": (0.002, 100.0)}  # separations


class Convention(NamedTuple):
    """What the tables of one program or archive leave unsaid."""

    whose: str = ""
    offset: str = ""
    angle: str = ""
    time_zero: float | None = None


def written_unit(table: RawTable, position: int) -> str:
    """The unit of the column at `position` of `table` as it is written, or nothing."""
    name = table.names[position]
    written = [table.units.get(position, ""), *re.findall(r"[\[(]([^\[\]()]*)[\])]", name), *UNIT_SUFFIX.findall(name)]
    return next((text.strip() for text in written if not _NO_UNIT.fullmatch(text)), "")


def milliarcseconds(unit: str) -> float | None:
    """How many one `unit` is, if it is one in which offsets are given."""
    return next((_OFFSETS[own][1] for own in _units_in(unit, _OFFSETS)), None)


def offset_scales(
    origin: Origin, table: RawTable, columns: list[int], sample: np.ndarray | None, convention: Convention
) -> list[float]:
    """To mas, for `columns` of `table`: a value, and then those that share its unit unless they state their own.

    `sample` has some separations, as written. What is assumed is added to the notes of `origin`.
    """
    first, *others = (_stated(table, n, _OFFSETS) for n in columns)
    name = table.names[columns[0]]
    if not first:
        first, advice = convention.offset, f"put it in the heading, as in '{name} (mas)' or '{name} (arcsec)'"
        if not first or {*others} - {"", first}:
            raise InputError(f"{name} has no unit; {advice}")
        remarked = _units_in(re.sub(r"\d\s*[^\W\d]+", "", table.preamble), _OFFSETS)  # but not "parallax 53 mas"
        if remarked and first not in remarked:
            raise InputError(f"{convention.whose} are in {first}, but a comment says {remarked[0]}; {advice}")
        origin.notes.append(f"{name} is taken to be in {first}, as in {convention.whose}")
        low, high = _USUAL[first]
        if sample is not None and len(sample) and not low < (usual := np.median(sample)) < high:
            origin.warnings.append(f"a separation of {usual:.3g} {first} is unusual; if that unit is wrong, {advice}")
    return [_OFFSETS[unit or first][1] for unit in (first, *others)]


def angle_scales(
    origin: Origin, table: RawTable, columns: list[int], sample: np.ndarray, convention: Convention
) -> list[float]:
    """As `offset_scales`, to degrees. `sample` has some of the angles."""
    first, *others = (_stated(table, n, _ANGLES) for n in columns)
    name, largest = table.names[columns[0]], np.abs(sample).max(initial=0)
    advice = f"put its unit in the heading, as in '{name} (deg)' or '{name} (rad)'"
    if not first and convention.angle:
        first = convention.angle
        origin.notes.append(f"{name} is taken to be in {first}, as in {convention.whose}")
    elif not first and largest > _TURN:
        first = "deg"
        origin.notes.append(f"{name} is taken to be in deg, as it goes beyond 2π")
    elif not first:
        raise InputError(f"{name} may be in degrees or in radians; {advice}")
    if first == "rad" and largest > _TURN:
        raise InputError(f"{name} should be in radians, but reaches {largest:.4g}; {advice}")
    return [_ANGLES[unit or first][1] for unit in (first, *others)]


def scan_angle_scale(origin: Origin, table: RawTable, position: int, sample: np.ndarray) -> float:
    """To degrees, for the column at `position`. Gaia scans a star from all sides, so a `sample` shows the unit."""
    if not written_unit(table, position) and np.abs(sample).max(initial=0) <= _TURN:
        origin.notes.append(f"{table.names[position]} is taken to be in rad, as it stays within 2π")
        return _ANGLES["rad"][1]
    return angle_scales(origin, table, [position], sample, Convention())[0]


def _units_in(text: str, known: dict[str, tuple[str, float]]) -> list[str]:
    return [unit for unit, (spelt, _) in known.items() if re.search(rf"(?<![^\W_])(?:{spelt})(?!\w)", text.lower())]


def _stated(table: RawTable, position: int, known: dict[str, tuple[str, float]]) -> str:
    if not (text := written_unit(table, position)):
        return ""
    if not (units := _units_in(text, known)) or re.search(r"[\d/]", text):
        raise InputError(f"{table.names[position]} is in {text!r}, and must be in {' or '.join(known)}")
    return units[0]
