"""Find the delimiter, the header and the first row of a text table from its opening lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fit.spec.time_systems import time_zero_in
from survey.reading.table import NoRowsError, NotATableError, NotVelocitiesError, ProseError, Recogniser
from survey.reading.units import is_velocity
from survey.reading.values import is_value

WHITESPACE = " "
_DELIMITERS = (";", "\t", ",", "|", WHITESPACE)
_COMMENT = re.compile(r"\s*(?:#(?!N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?)|%|!|//)")  # but no spreadsheet's error cell
_WORD = re.compile(r'"([^"]*)"|(#.*)|(\S+)')
_HEADER_WORD = re.compile(r"\S+(?:\s+-\s*24\d+\S*)?(?:\s*[\[(][^\])]*[\])])?")
_RULE = re.compile(r"[-=:+ ]*|\d*[NS]")  # under the names of an .rdb file
_OF_POSITIONS = re.compile(r"[\[(]?(?:[muµμ]as|arcsec|″|'')[\])]?")  # their units


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: list[str]
    header: str  # as in RawTable
    start: int  # lines before the first row
    evidence: tuple[int, int]
    units: list[str] = field(default_factory=list)
    remark: list[str] = field(default_factory=list)  # a comment that names columns, but not all of them


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def split(line: str, delimiter: str) -> list[str]:
    if delimiter != WHITESPACE:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    if '"' not in line and "#" not in line:
        return line.split()
    return [quoted or word for quoted, comment, word in _WORD.findall(line) if not comment]


def find_layout(lines: Sequence[str], recognise: Recogniser, numbers_in_a_row: int) -> Layout:
    """The reading that explains most: a known header counts first, then the numbers in rows of equal width."""
    text = "".join(lines)
    present = [delimiter for delimiter in _DELIMITERS if delimiter in text or delimiter == WHITESPACE]
    layouts = [_layout(lines, delimiter, recognise, numbers_in_a_row) for delimiter in present]
    if found := [layout for layout in layouts if layout]:
        return max(found, key=lambda layout: layout.evidence)
    if not any(map(str.strip, lines)):
        raise NotATableError("the file is empty")
    if any(recognise(names := split(lines[0], delimiter)) > max(2, 0.75 * len(names)) for delimiter in _DELIMITERS):
        raise NoRowsError("there is a header but no rows of numbers")
    for delimiter in ",;\t":
        names, *rows = (split(line, delimiter) for line in lines if line.strip())
        if rows and len(names) > 1 and all(len(row) == len(names) for row in rows) and recognise(names) < 2:
            raise NotVelocitiesError(f"it is a table of something else, with the columns {', '.join(names)}")
    raise ProseError("there is no table of numbers in it")


def _layout(lines: Sequence[str], delimiter: str, recognise: Recogniser, least: int) -> Layout | None:
    cells = {n: split(line, delimiter) for n, line in enumerate(lines) if line.strip() and not is_comment(line)}
    if (body := _find_body(cells, recognise, least)) is None:
        return None
    above = [n for n in reversed(cells) if n < body.first and any(cells[n])]
    for n in above:
        names = _header_cells(lines[n], delimiter, body.width)
        known = recognise(names)
        if known >= 2 and (len(names) == body.width or (body.is_tabular and known >= least)):
            units, start = _under_header(cells, n, body.first)
            evidence = (known + (len(names) == body.width), body.score)
            # R and pandas number the rows in a first column without a name.
            if body.is_numbered and len(names) == body.width - 1 and lines[n][0] in ' "':
                names, units = ["", *names], ["", *units]
            return Layout(delimiter, names, "plain", start, evidence, units)
    if not body.is_tabular:
        return None

    fitting = [n for n in above if len(cells[n]) == body.width]
    start = min((n for n in fitting if is_value(cells[n][0])), default=body.first)
    bare = Layout(delimiter, [str(n + 1) for n in range(body.width)], "none", start, (0, body.score))
    for n in fitting:
        names = cells[n]
        if sum(map(bool, names)) > 1 and not any(map(is_value, names)) and not all(map(_RULE.fullmatch, names)):
            units, start = _under_header(cells, n, body.first)
            return replace(bare, names=names, header="plain", start=start, units=units)
    for line in filter(is_comment, reversed(lines[: body.first])):
        names = _header_cells(re.sub(r"^\s*[#%!/]+ *(?:[\w ]+: *)?", "", line), delimiter, body.width)
        if len(names) == body.width and recognise(names) >= 2:
            return replace(bare, names=names, header="comment", evidence=(0, body.score + 1))
        if recognise(names) >= 3:
            return replace(bare, remark=names)
    return bare


class _Body(NamedTuple):
    first: int  # line
    width: int
    score: int
    is_tabular: bool
    is_numbered: bool


def _find_body(cells: dict[int, list[str]], recognise: Recogniser, least: int) -> _Body | None:
    """The lines that hold numbers, if any."""
    counts = {n: sum(map(is_value, row)) for n, row in cells.items() if len(row) > 1}
    rows = [n for n, count in counts.items() if count >= min(2, least)]
    # A header may hold numbers, as in "BJD - 2450000".
    rows = [n for n in rows if n > rows[0] + 10 or recognise(cells[n]) < 2]
    if not rows:
        return None
    width = Counter(len(cells[n]) for n in reversed(rows)).most_common(1)[0][0]
    regular = [n for n in rows if len(cells[n]) == width]
    # A title may hold a number or two, but fewer than the rows do.
    usual = min(3, Counter(counts[n] for n in regular).most_common(1)[0][0])
    first = next(n for n in rows if counts[n] >= usual and (n in regular or 2 * counts[n] > len(cells[n])))
    # Prose has numbers too, but not line after line of them.
    share = 1 / 3 if len(regular) > 2 else 1 / 2
    numeric = [n for n in rows if counts[n] >= max(min(least, len(cells[n])), share * len(cells[n]))]
    return _Body(
        first,
        width,
        score=sum(min(3, counts[n]) for n in regular),
        is_tabular=2 * len(numeric) > sum(n >= first and any(row) for n, row in cells.items()),
        is_numbered=len({cells[n][0] for n in rows if cells[n][0].isdecimal()}) == len(rows) > 1,
    )


def _header_cells(line: str, delimiter: str, width: int) -> list[str]:
    """Names may hold spaces, as in "RV (m/s)", and people type spaces above rows that have tabs."""
    readings = [split(line, delimiter)]
    if delimiter == WHITESPACE or delimiter not in line:
        readings += [_HEADER_WORD.findall(line), re.split(r"\s{2,}|\t", line.strip()), split(line, ",")]
        if delimiter == WHITESPACE and '"' not in line:
            del readings[0]
    return next((names for names in readings if len(names) == width), readings[0])


def _under_header(cells: dict[int, list[str]], header: int, first: int) -> tuple[list[str], int]:
    """The units in a row of their own, if any, and the line on which the data start."""
    units: list[str] = []
    for n in range(header + 1, first):
        row = cells.get(n, [])
        has_unit = any(is_velocity(cell) or (not is_value(cell) and time_zero_in(cell)) for cell in row)
        has_unit |= any(map(_OF_POSITIONS.fullmatch, row))
        if has_unit and sum(map(is_value, row)) < 2:
            units = [cell.strip("[]()") if cell.strip("-") else "" for cell in row]
        elif not all(map(_RULE.fullmatch, row)):
            return units, n
    return units, first
