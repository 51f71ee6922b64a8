"""The fixed-width tables of the CDS: those described byte by byte, and VizieR's exports as text."""

import re
from collections.abc import Sequence
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import numpy as np

from fit.errors import InputError
from survey.reading.memory import memory_table
from survey.reading.table import RawTable, Wanted, distinct_titles, parsing
from survey.reading.text import lines_table, table_among

_README_NAMES = ("ReadMe", "ReadMe.txt", "Readme", "README", "readme", "README.txt", "readme.txt")
_SECTION_RULE = r"(?:-{6}|={7}).*\n"
_DESCRIPTION = re.compile(
    rf"((?:Byte-by-byte Description of.*\n)+)(?:(?:(?!{_SECTION_RULE}).*\n)*{_SECTION_RULE}){{3}}", re.IGNORECASE
)
_COLUMN_RULE = re.compile(r"#?-+(?:[ |+]+-+){2,}[ |]*\s*")
# As in "RV (km/s) (F7.3) Radial velocity"
_COLUMN_DETAILS = re.compile(r"(?:#Column|#)?\s+(\S+)\s+(?:\((\S*)\)\s+)?\(\d*[AIFED]\d[\d.]*\)\s*(.*)", re.IGNORECASE)

Span = tuple[int, int]


def description_in_readme(path: Path) -> list[str]:
    """The lines of a ReadMe, beside `path` or a folder above, that describe it byte by byte. Empty if none do."""
    name = path.name.removesuffix(".gz")
    if not name.endswith(".dat"):
        return []
    folder = path.absolute().parent
    for place, listed_as in ((folder, name), (folder.parent, f"{folder.name}/{name}")):
        for readme in filter(Path.is_file, map(place.joinpath, _README_NAMES)):
            for section in _DESCRIPTION.finditer(readme.read_text(errors="replace") + "\n"):
                patterns = re.split(r"[,\s]+", " ".join(re.findall(":(.*)", section[1])))
                patterns = [text.removesuffix(".gz") for text in patterns if text.count("/") == listed_as.count("/")]
                if any(fnmatch(listed_as, pattern) for pattern in patterns):
                    return section[0].splitlines()
    return []


def byte_table(lines: list[str], description: list[str]) -> RawTable:
    """From a file's `lines` and their `description` in a ReadMe, which is empty if they begin with their own."""
    from astropy.io import ascii

    lines = [line.rstrip("\n") for line in lines]
    with parsing("CDS"):
        start = 0 if description else 1 + max(n for n, line in enumerate(lines) if re.match(_SECTION_RULE, line + "\n"))
        description = description or lines[:start]
        header = ascii.Cds().header
        header.get_cols(description)
        rows = _aligned(lines[start:], [(column.start, column.end) for column in header.cols], start + 1)
        return memory_table(ascii.read([*description, *rows], format="cds", guess=False))


def _aligned(rows: list[str], spans: Sequence[Span], first_line: int) -> list[str]:
    """A row that has slipped would be cut into other numbers and names. It shows in the gaps between the columns."""
    width = max(end for _, end in spans)
    gaps = sorted(set(range(width)).difference(*(range(*span) for span in spans)))
    # A description may leave a whole column out.
    gaps = [n for n in gaps if 2 * sum(row[n : n + 1].isalnum() for row in rows[:100]) < len(rows[:100])]
    gaps = [n for n in gaps if any(n in (start - 1, end) for start, end in spans)]
    steps = np.diff([-1, *gaps]) - 1
    is_aligned = re.compile("".join(rf".{{{step}}}[^\w.]" for step in steps)).match
    aligned = []
    for number, row in enumerate(rows, first_line):
        if not is_aligned(row.ljust(width)) and not is_aligned(row := row.rstrip().rjust(width)):
            raise InputError(f"line {number} does not line up with the columns that are described")
        aligned.append(row)
    return aligned


def vizier_table(lines: list[str], wanted: Wanted) -> RawTable:
    """From the `lines` of an export, which may hold several tables, the one with what is `wanted`."""
    starts = [n for n, line in enumerate(lines) if re.match(r"#Table\s", line)] or [0]
    parts = [lines[start:end] for start, end in zip([0, *starts[1:]], [*starts[1:], len(lines)], strict=True)]
    names = [re.match(r"#Name: *(\S+)", "".join(lines[start + 1 : start + 2])) for start in starts]
    titles = distinct_titles([name[1] if name else None for name in names])
    # Blank lines keep the line numbers of messages true.
    texts = {title: ["\n"] * start + part for title, start, part in zip(titles, [0, *starts[1:]], parts, strict=True)}
    return table_among(texts, wanted, partial(_exported_table, wanted=wanted))


def _exported_table(lines: list[str], wanted: Wanted) -> RawTable:
    details = [match.groups("") for line in lines if "(" in line and (match := _COLUMN_DETAILS.match(line))]
    rules = [n for n, line in enumerate(lines) if "\t" not in line and _COLUMN_RULE.fullmatch(line)]
    if len(rules) < 2:
        table = lines_table(lines, wanted)
    else:
        spans = [match.span() for match in re.finditer("#?-+", lines[rules[1]])]
        if len(details) == len(spans):
            names = [name for name, _, _ in details]
        else:  # headings are wrapped to the width of their column
            headings = [line.replace("#", " ", 1) for line in lines[rules[0] + 1 : rules[1]]]
            names = ["".join(line[start:end].strip() for line in headings) for start, end in spans]
        if len(set(names)) < len(names):
            raise InputError(f"two of its columns have one name: {', '.join(names)}")
        first = rules[1] + 1
        body = ["" if line[0] == "#" or _COLUMN_RULE.fullmatch(line) else line.rstrip() for line in lines[first:]]
        rows = [row for row in _aligned(body, spans, first + 1) if row]
        spans[-1] = (spans[-1][0], max(map(len, rows), default=0))
        columns = [np.array([row[start:end].strip() for row in rows], dtype=object) for start, end in spans]
        table = memory_table(dict(zip(names, columns, strict=True)))
    for name, unit, description in details:
        if name in table.names:
            table.descriptions[table.names.index(name)] = description
            table.units |= {table.names.index(name): unit} if unit else {}
    return table
