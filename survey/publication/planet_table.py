"""A survey's planets in LaTeX."""

import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from fit.spec.observations import UNSTATED
from fit.summary.kinds import BINARY, COMPANION
from fit.summary.masses import EARTHS_A_JUPITER
from fit.summary.rows import LIMITS
from survey.parameters.conditions import NOT_DETECTED, conditions_on
from survey.parameters.entries import DAY, DEGREE, JUPITER_MASS, MAS, METRES_A_SECOND, NO_UNIT, Label
from survey.parameters.numbers import Number, interval_in, upper_limit
from survey.parameters.orbits import MASSES
from survey.publication.floats import FOOTNOTE, Floats, Marks, Note, Page, in_order
from survey.publication.letters import distinct_names, escaped, line_count, printable, width
from survey.publication.mathematics import Cell, number_cell
from survey.publication.planet_rows import codes, flag_in_print, planet_rows
from survey.store.run import Run
from survey.summaries.quantities import known

if TYPE_CHECKING:
    import pandas as pd

_PAGE = 345.0  # pt: the text of `article`
_MEASURE, _GAP = _PAGE / FOOTNOTE.em, 0.6  # em
_WIDEST_NAME = 8.0  # em. A wider one has a line to itself
_MARKS_A_LINE = 5  # letters and commas
_NOTHING = Cell(r"\ldots", 1.5)
_KINDS = {
    COMPANION: "The companion is too heavy for a planet.",
    BINARY: "The orbit of a double-lined binary, with the semi-amplitude of star 1.",
}
_REMARK = (
    "Values are posterior medians, with the 16th and 84th percentiles, in the leading period mode. Orbits are "
    "numbered by period. An eccentricity of 0 means that a circular orbit is the more probable."
)


class _Column(NamedTuple):
    name: str  # in planets.csv
    words: str
    symbol: str
    unit: Label


_PERIOD, _E = _Column("period", "Period", "$P$", DAY), _Column("e", "Eccentricity", "$e$", NO_UNIT)
_MASS = _Column("mass_mjup", "Mass", "$m$", JUPITER_MASS)
_LEAST_MASS = _Column("msini_mjup", "Mass", r"$m \sin i$", JUPITER_MASS)
_SIZE, _TILT = _Column("a0_mas", "Semi-major axis", "$a_0$", MAS), _Column("incl_deg", "Inclination", "$i$", DEGREE)


class _Row(NamedTuple):
    group: str  # the star's name, as printed
    notes: list[Note]
    height: float
    opening: float
    widths: list[float]
    lines: list[str]  # all but the first cell


def latex_planet_table(run: Run, planets: "pd.DataFrame | None" = None) -> str:
    """One row for each orbit, in as many `table*` environments as it takes pages. They need no package.

    Flags, limits and conditions are in the notes. Orbits that have no velocities follow in a table of their own.

    Args:
        run: From `open_run` or `fit_survey`.
        planets: Some rows of `run.planets`, in the order wanted. By default, all.
    """
    rows = planet_rows(run, planets)
    names = distinct_names(rows["star"], printable)
    measured, on_the_sky = rows[rows["k"].notna()], rows[rows["k"].isna()]
    speed = Label("input") if (measured["rv_unit"] == UNSTATED).all() else METRES_A_SECOND
    mass = _MASS if measured["mass_mjup"].notna().all() else _LEAST_MASS
    tables = (
        (measured, (_PERIOD, _Column("k", "Semi-amplitude", "$K$", speed), _E, mass), "Orbits from radial velocities"),
        (on_the_sky, (_PERIOD, _SIZE, _E, _TILT, _MASS), "Orbits from astrometry alone"),
    )
    return "".join(_table(part, columns, title, names) for part, columns, title in tables if len(part))


def _table(table: "pd.DataFrame", wanted: Sequence[_Column], title: str, names: dict[str, str]) -> str:
    columns = [column for column in wanted if table[column.name].notna().any()]
    room, marks = _MEASURE - _GAP * (len(columns) + 2), Marks()
    floats = Floats(
        "table*",
        narrowest=_PAGE,
        widest=430,
        type=FOOTNOTE,
        caption=f"{title}.",
        continued=f"{title}, continued.",
        head_rows=2,
        room=room,
    )
    header = list(table)
    records = (dict(zip(header, values, strict=True)) for values in table.itertuples(index=False, name=None))
    rows = (_row(record, names[record["star"]], columns, room, marks) for record in records)
    return floats.typeset([Note(_REMARK)], rows, partial(_tabular, columns=columns))


def _row(row: dict[str, Any], name: str, columns: Sequence[_Column], room: float, marks: Marks) -> _Row:
    remarks = [*map(flag_in_print, codes(row["star_flags"]) + codes(row["flags"])), _KINDS.get(row["kind"])]
    numbers = []
    for column in columns:
        number, about = _number(row, column)
        numbers.append(number)
        remarks += about
    notes = [marks.note(remark) for remark in remarks if remark]
    cells = [number_cell(number, stacked=True) if number else _NOTHING for number in numbers]

    alone = width(name) > _WIDEST_NAME
    # Each is at least as wide as its heading.
    beside = [max(2.0, 0 if alone else width(name)), 1.7, 3.0]
    while sum(beside) + sum(max(cell.width, 3.5) for cell in cells) > room:
        widest = max(range(len(cells)), key=lambda place: cells[place].width)
        column, number = columns[widest], numbers[widest]
        assert number
        latex = f"{column.words}: {cells[widest].latex} {column.unit.latex or column.unit.text}".rstrip()
        notes.append(marks.note(f"{column.words}: {number.text} {column.unit.text}", f"{latex}."))
        cells[widest] = Cell(f"note {notes[-1].mark}", 3.5)

    listed = textwrap.wrap(" ".join(note.mark for note in in_order(notes)), _MARKS_A_LINE) or [""]
    first, *more = (line.replace(" ", ",") for line in listed)
    lines = [" & ".join([str(row["planet"]), *(cell.latex for cell in cells), first])]
    lines += ["& " * (len(cells) + 1) + line for line in more]
    opening = FOOTNOTE.row + (line_count(name, _MEASURE) - 1) * FOOTNOTE.line if alone else 0.0
    widths = beside + [max(cell.width, 3.5) for cell in cells]
    return _Row(name, notes, len(lines) * FOOTNOTE.row, opening, widths, lines)


def _number(row: dict[str, Any], column: _Column) -> tuple[Number | None, list[str]]:
    """With the notes that it needs."""
    name, remarks = column.name, []
    if column in (_MASS, _LEAST_MASS) and row["kind"] == BINARY:  # both stars say more of the masses
        return None, []
    if known(row.get(LIMITS.get(name, ""))) or (column == _MASS and known(row["mass_limit_mearth"])):
        limit = row[LIMITS[name]] if name in LIMITS else row["mass_limit_mearth"] / EARTHS_A_JUPITER
        return upper_limit(limit), [NOT_DETECTED.note, *_unit_remarks(row, column)]
    if column == _LEAST_MASS and known(row["mass_mjup"]):
        name, remarks = "mass_mjup", ["The mass is the true one, from a known inclination."]
    conditions = conditions_on(row, MASSES if name in MASSES else [name])
    remarks += [f"{column.words}: {condition.brief}." for condition in conditions]
    number = interval_in(row, name)
    return number, remarks + _unit_remarks(row, column) if number else []


def _unit_remarks(row: dict[str, Any], column: _Column) -> list[str]:
    unstated = column.name == "k" and row["rv_unit"] == UNSTATED
    return ["The semi-amplitude is in the unit of the input, which was not stated."] * unstated


def _tabular(page: Page[_Row], columns: Sequence[_Column]) -> list[str]:
    units = (f"({column.unit.latex or column.unit.text})" if column.unit.text else "" for column in columns)
    return [
        r"\setlength{\tabcolsep}{0pt}",
        rf"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}lc{'l' * len(columns)}l}}",
        r"\hline",
        " & ".join(["Star", "No.", *(column.symbol for column in columns), r"Notes \\"]),
        " & ".join(["", "", *units, r"\\"]),
        r"\hline",
        *_body(page.rows, len(columns) + 3),
        r"\hline",
        r"\end{tabular*}",
    ]


def _body(rows: Sequence[_Row], span: int) -> Iterator[str]:
    for name, members in groupby(rows, lambda row: row.group):
        first = f"{{{escaped(name)}}}"  # a bracket or a star would belong to the \\ before it
        if width(name) > _WIDEST_NAME:
            yield rf"\multicolumn{{{span}}}{{p{{\linewidth}}}}{{\raggedright {first}}} \\"
            first = ""
        for line in (line for row in members for line in row.lines):
            yield rf"{first} & {line} \\"
            first = ""
