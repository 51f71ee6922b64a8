"""A survey's planets in LaTeX."""

import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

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
_NARROWEST_NAME, _HEADING, _POINTER, _NUMBER_AND_MARKS = 2.0, 3.5, 5.0, 4.7  # em, of columns
_MARKS_A_LINE = 5  # letters and commas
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


class _Orbit(NamedTuple):
    star: str
    number: int
    cells: list[Cell]
    notes: list[Note]


class _Row(NamedTuple):
    group: str  # the star's name, in LaTeX
    notes: list[Note]
    height: float
    opening: float
    widths: list[float]
    latex: str  # all but the first cell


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
    room, marks = _MEASURE - _GAP * (len(columns) + 2) - _NUMBER_AND_MARKS, Marks()
    header = list(table)
    records = (dict(zip(header, values, strict=True)) for values in table.itertuples(index=False, name=None))
    orbits = [_orbit(record, names[record["star"]], columns, room - _NARROWEST_NAME, marks) for record in records]
    # Names get the room that most numbers leave. Any that then make a float too wide start the next.
    usual = np.quantile([[cell.width for cell in orbit.cells] for orbit in orbits], 0.9, axis=0, method="higher")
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
    rows = (_row(orbit, room - max(usual.sum(), sum(cell.width for cell in orbit.cells))) for orbit in orbits)
    return floats.typeset([Note(_REMARK)], rows, partial(_tabular, columns=columns))


def _orbit(row: dict[str, Any], name: str, columns: Sequence[_Column], room: float, marks: Marks) -> _Orbit:
    """Numbers that would not fit in the `room` go to the notes, the widest first."""
    remarks = [*map(flag_in_print, codes(row["star_flags"]) + codes(row["flags"])), _KINDS.get(row["kind"])]
    numbers, abouts = zip(*(_number(row, column) for column in columns), strict=True)
    notes = [marks.note(remark) for remark in chain(remarks, *abouts) if remark]
    cells = [number_cell(number, stacked=True) if number else Cell(r"\ldots", 0) for number in numbers]
    cells = [cell._replace(width=max(cell.width, _HEADING)) for cell in cells]
    while sum(cell.width for cell in cells) > room:
        widest = max(range(len(cells)), key=lambda place: cells[place].width)
        words, unit = columns[widest].words, columns[widest].unit
        latex = f"{words}: {cells[widest].latex} {unit.latex or unit.text}".rstrip()
        notes.append(marks.note(f"{words}: {numbers[widest].text} {unit.text}", f"{latex}."))
        cells[widest] = Cell(f"note {notes[-1].mark}", _POINTER)
    return _Orbit(name, row["planet"], cells, notes)


def _row(orbit: _Orbit, widest_name: float) -> _Row:
    """A name that is wider than that has a line to itself."""
    name = escaped(orbit.star)
    if width(orbit.star) <= max(widest_name, _NARROWEST_NAME):
        name, size, opening = f"{{{name}}}", width(orbit.star), 0.0  # a bare [ or * would belong to the \\ before it
    else:
        name, size = rf"\rlap{{\parbox[t]{{\linewidth}}{{\raggedright\strut {name}\strut}}}} \\", 0.0
        opening = FOOTNOTE.height(line_count(orbit.star, _MEASURE))
    listed = textwrap.wrap(" ".join(note.mark for note in in_order(orbit.notes)), _MARKS_A_LINE) or [""]
    marks = r"\newline ".join(line.replace(" ", ",") for line in listed)
    marks = rf"\parbox[t]{{3em}}{{{marks}\strut}}" if listed[1:] else marks
    latex = " & ".join(["", str(orbit.number), *(cell.latex for cell in orbit.cells), marks])
    widths = [max(size, _NARROWEST_NAME), *(cell.width for cell in orbit.cells)]
    return _Row(name, orbit.notes, FOOTNOTE.height(len(listed)), opening, widths, latex)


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
        *_body(page.rows),
        r"\hline",
        r"\end{tabular*}",
    ]


def _body(rows: Sequence[_Row]) -> Iterator[str]:
    for name, members in groupby(rows, lambda row: row.group):
        first, *rest = (row.latex for row in members)
        yield from (rf"{line} \\" for line in (name + first, *rest))
