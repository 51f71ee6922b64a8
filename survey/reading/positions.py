"""The columns of `--stars` that say where each star is. No fit uses them, so adding them refits nothing."""

import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fit.errors import InputError
from survey.reading import values
from survey.reading.formats import open_table
from survey.reading.names import candidates, matching
from survey.reading.table import RawTable, Wanted

Position = tuple[float, float]  # right ascension and declination, in degrees

_FRAME = "(?:j?2000|icrs)?"
_RA = f"(?:ra|rightascension|alpha){_FRAME}(?:deg|degrees|h|hours?|hms|str)?"
_DEC = f"(?:dec?|decl|declination|delta){_FRAME}(?:deg|degrees|dms|str)?"
_SEXAGESIMAL = re.compile(
    r"([-+−–]?)\s*(\d{1,3})[:hd° ]\s*(\d{1,2}(?:[.,]\d*)?)(?:[:m'′ ]\s*(\d{1,2}(?:[.,]\d*)?))?[ms'′\"″]?"
)
_SAME_STAR = 0.1  # degrees
_TOO_MANY_FOR_CHANCE = 3
BLANK = re.compile(r"[-.?]*|nan?|n/a|none|null|\\nodata", re.IGNORECASE)

logger = logging.getLogger(__name__)


def has_positions(names: Sequence[str]) -> bool:
    """Whether a table with these `names` has both coordinates."""
    return bool(matching(_RA, names) and matching(_DEC, names))


def read_positions(path: str | os.PathLike[str]) -> dict[str, Position]:
    """Each star's right ascension and declination in degrees, from the columns ra and dec of the table at `path`.

    They are J2000, in degrees or sexagesimal. Stars that have neither are left out.
    """
    path, found = Path(path).expanduser(), dict[str, Position]()
    try:
        with open_table(path, Wanted(_recognise, has_positions, numbers_in_a_row=0)) as table:
            if len(stars := candidates("star", table.names)) != 1 or not has_positions(table.names):
                raise InputError(f"expected a header with the columns star, ra and dec; found {', '.join(table.names)}")
            columns = [matching(pattern, table.names)[0] for pattern in (_RA, _DEC)]
            for chunk in table.chunks:
                names, codes = values.labels(chunk(stars[0]))
                cells = [chunk(n) for n in columns]
                plain = [
                    np.array(["" if _SEXAGESIMAL.fullmatch(str(c).strip()) else str(c) for c in own]) for own in cells
                ]
                for code, texts, numbers in zip(
                    codes, zip(*cells, strict=True), np.transpose(values.numbers(plain)), strict=True
                ):
                    if not all(BLANK.fullmatch(str(text).strip()) for text in texts):
                        _add(found, names[code], _position(table, columns, names[code], texts, numbers))
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    if len(found) >= _TOO_MANY_FOR_CHANCE and max(ra for ra, _ in found.values()) < 24:
        logger.warning("%s: every ra is under 24 degrees; if they are hours, head the column 'ra (hours)'", path.name)
    return found


def _recognise(names: Sequence[str]) -> int:
    return sum(bool(each) for each in (candidates("star", names), matching(_RA, names), matching(_DEC, names)))


def _add(found: dict[str, Position], star: str, position: Position) -> None:
    if not star:
        raise InputError("a row has coordinates but no star")
    if not np.allclose(found.setdefault(star, position), position, rtol=0, atol=_SAME_STAR):
        raise InputError(f"{star}: its rows give different coordinates")


def _position(table: RawTable, columns: list[int], star: str, texts: Sequence[object], numbers: np.ndarray) -> Position:
    angles = []
    for is_ra, n, text, number in zip((True, False), columns, map(str, texts), numbers, strict=True):
        heading = f"{table.names[n]} {table.units.get(n, '')}".lower()
        if match := _SEXAGESIMAL.fullmatch(text.strip()):
            whole, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups()[1:])
            size = whole + minutes / 60 + seconds / 3600 if max(minutes, seconds) <= 60 else np.nan
            angle = size * (15 if is_ra and not re.search("[d°]", text) else 1) * (1 if match[1] in "+" else -1)
        elif re.search(r"(?<![a-z])rad(?:ians?)?(?![a-z])", heading):
            angle = np.degrees(number)
        else:
            angle = number * (
                15 if is_ra and re.search(r"(?<![a-z])(?:h|hrs?|hours?|hourangle)(?![a-z])", heading) else 1
            )
        if not (0 <= angle <= 360 if is_ra else -90 <= angle <= 90):
            example = "339.27 or 22:37:05" if is_ra else "-20.77 or -20:46:08"
            raise InputError(f"{star}: {table.names[n]} is {text!r}; give degrees or sexagesimal, as in {example}")
        angles.append(float(angle))
    return angles[0], angles[1]
