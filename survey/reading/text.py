"""Delimited text, read once and in chunks.

Rows are split with the csv module because their lengths matter: pandas pads a short row, and between spaces
that moves values into the wrong columns.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice

import numpy as np

from fit.errors import InputError
from fit.spec.time_systems import time_zero_in
from survey.reading.layout import WHITESPACE, Layout, find_layout, is_comment, split
from survey.reading.names import candidates
from survey.reading.table import CHUNK_ROWS, Chunk, NoRowsError, NotATableError, NotVelocitiesError, RawTable, Wanted
from survey.reading.units import is_velocity
from survey.reading.values import is_value

_SAMPLE_ROWS = 120
_LONG_ROWS = 2_000  # in a chunk
_LONGEST_OPENING = 20_000
_TWO_NUMBERS = re.compile(r"\d[\s,;|\"]+[-+]?\.?\d")
# As in "Times are MJD" or "BJD - 2450000", but not "fetched on MJD 59000".
_TIME_SYSTEM = re.compile(r"\b(?:[MR]JD|B[TK]JD)\b(?![ =:]*\d)|JD\w* *[-−] *2,?4[\d,.]*\d", re.IGNORECASE)
_FREE_TEXT = re.compile("notes?|comments?|remarks?|flags?|ref|reference", re.IGNORECASE)


def opening_lines(lines: Iterator[str]) -> list[str]:
    """Enough lines to show the layout, even under a long preamble."""
    head: list[str] = []
    content = 0
    for line in lines:
        head.append(line)
        content += not is_comment(line) and _TWO_NUMBERS.search(line) is not None
        if content == _SAMPLE_ROWS or len(head) == _LONGEST_OPENING:
            break
    return head


def text_table(head: list[str], rest: Iterator[str], wanted: Wanted) -> RawTable:
    """The table of what is `wanted` in a text, given as its `opening_lines` (`head`) and the `rest`."""
    layout = find_layout(head, wanted.recognise, wanted.numbers_in_a_row)
    if layout.header == "none" and layout.delimiter == "," and len(layout.names) > 4 and "." not in head[layout.start]:
        raise InputError("commas seem to mark both columns and decimals; save it with decimal points")
    named = [candidates(role, layout.remark)[:1] for role in ("time", "rv", "err")]
    if all(named) and named != sorted(named):
        raise InputError(f"a comment names the columns {' '.join(layout.remark)}, but there are {len(layout.names)}")
    units = {position: unit for position, unit in enumerate(layout.units) if unit}
    # Between spaces, a column without a unit leaves no gap.
    velocities = [n for role in ("rv", "err") for n in candidates(role, layout.names)]
    if units and len(layout.units) != len(layout.names) and not all(is_velocity(units.get(n, "")) for n in velocities):
        raise InputError("the row of units does not line up with the column names")
    rows = _rows(chain(head[layout.start :], rest), layout, wanted.numbers_in_a_row)
    preamble = "".join(head[: layout.start])
    systems = {time_zero_in(text): text for text in _TIME_SYSTEM.findall(preamble)}
    time_frame = next(iter(systems.values())) if len(systems) == 1 else ""
    chunks = _chunks(rows, _LONG_ROWS if wanted.has_long_rows(layout.names) else CHUNK_ROWS)
    return RawTable(
        [*layout.names], chunks, units, layout.header, preamble=preamble, time_frame=time_frame, is_typed=True
    )


def table_among(texts: Mapping[str, list[str]], wanted: Wanted, read: Callable[[list[str]], RawTable]) -> RawTable:
    """Of several `texts`, by title and as lines, the one that holds what is `wanted`. `read` makes a table of one."""
    tables, faults = {}, {}
    for title, lines in texts.items():
        try:
            tables[title] = read(lines)
        except (NoRowsError, NotATableError, NotVelocitiesError) as error:
            faults[title] = error
    if not tables:
        raise next(iter(faults.values()), NotATableError("it holds no table"))
    return tables[wanted.choose({title: table.names for title, table in tables.items()})]


def lines_table(lines: list[str], wanted: Wanted) -> RawTable:
    """As `text_table`, for `lines` that are all in memory."""
    rest = iter(lines)
    return text_table(opening_lines(rest), rest, wanted)


def _chunks(rows: Iterator[list[str]], size: int) -> Iterator[Chunk]:
    while True:
        block = list(map(tuple, islice(rows, size)))  # the garbage collector stops visiting tuples
        yield partial(_column, block)
        if len(block) < size:
            return


def _column(block: list[tuple[str, ...]], position: int) -> np.ndarray:
    return np.array([row[position] for row in block], dtype=object)


def _rows(lines: Iterable[str], layout: Layout, numbers_in_a_row: int) -> Iterator[list[str]]:
    number, line = layout.start, ""

    def content() -> Iterator[str]:
        nonlocal number, line
        for line in lines:
            number += 1
            if line[0] not in "#%!/ \t" or not is_comment(line):
                yield line

    rows: Iterable[list[str]]
    if layout.delimiter == WHITESPACE:
        rows = (split(text, WHITESPACE) for text in content())
    else:
        rows = csv.reader(content(), delimiter=layout.delimiter, skipinitialspace=True)
    width = len(layout.names)
    previous = number
    for row in rows:
        if number > previous + 1:
            _require_one_row(row, number, layout)
        previous = number
        if len(row) == width and (row[0].strip() or any(map(str.strip, row))):
            yield row
        elif any(map(str.strip, row)):
            yield _resized(row, layout, number, numbers_in_a_row, is_cut=not line.endswith("\n"))


def _require_one_row(row: list[str], number: int, layout: Layout) -> None:
    """A stray quote swallows the rows after it. A remark that spans lines holds no such rows."""
    for cell in row:
        if any(sum(map(is_value, split(part, layout.delimiter))) >= 3 for part in cell.split("\n")[1:]):
            raise InputError(f"a quote opened before line {number} is not closed on its own row")


def _resized(row: list[str], layout: Layout, number: int, numbers_in_a_row: int, is_cut: bool) -> list[str]:
    """A row of the wrong length, made to fit where that cannot put a value in the wrong column."""
    width, spaced = len(layout.names), layout.delimiter == WHITESPACE
    values = sum(is_value(cell.strip()) for cell in row)
    if len(row) < width and is_cut and values and (is_value(row[0].strip()) or not spaced) and numbers_in_a_row > 1:
        raise InputError(f"it looks truncated: line {number} ends after {len(row)} of {width} fields")
    if not spaced and not any(map(str.strip, row[width:])):
        return [*row, *[""] * width][:width]
    if values < numbers_in_a_row:
        may_be_a_heading = spaced and numbers_in_a_row > 1 and not is_value(row[0]) and len(row) <= 3
        return [" ".join(row) * may_be_a_heading, *[""] * (width - 1)]
    if spaced and len(row) >= width - 1 and _FREE_TEXT.fullmatch(layout.names[-1]):
        return [*row, ""][:width]
    hint = "an empty cell, or a space in a name" if spaced else f"a {layout.delimiter!r} inside a value"
    raise InputError(f"line {number} has {len(row)} fields where {width} are expected; is there {hint}?")
