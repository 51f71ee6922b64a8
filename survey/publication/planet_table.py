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
from survey.parameters.conditions import conditions_on, conditions_on_all, conditions_on_limit
from survey.parameters.entries import DAY, DEGREE, JUPITER_MASS, MAS, METRES_A_SECOND, NO_UNIT, SOLAR_MASS, Label
from survey.parameters.numbers import Number, interval_in, upper_limit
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
_HYDROGEN_BURNS = 0.075  # suns
# The column of each one's upper limit, and the limit's units in one of its own.
_LIMITS = {name: (limit, 1.0) for name, limit in LIMITS.items()} | {
    "mass_mjup": (LIMITS["mass_mearth"], EARTHS_A_JUPITER)
}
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
_EITHER_MASS = _LEAST_MASS._replace(symbol="Mass")
_SIZE, _TILT = _Column("a0_mas", "Semi-major axis", "$a_0$", MAS), _Column("incl_deg", "Inclination", "$i$", DEGREE)
_STELLAR_MASS, _AXIS = _Column("mass_msun", "Mass", "$m$", SOLAR_MASS), _Column("a_au", "Axis", "$a$", Label("au"))
_TOTAL_MASS = _Column("total_mass_msun", "Total mass", r"$M_\star + m$", SOLAR_MASS)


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

    Flags, limits and conditions are in the notes. Orbits that have no velocities follow in tables of their own.

    Args:
        run: From `open_run` or `fit_survey`.
        planets: Some rows of `run.planets`, in the order wanted. By default, all.
    """
    rows = planet_rows(run, planets)
    names = distinct_names(rows["star"], printable)
    moving, imaged = rows["k"].notna(), rows["total_mass_msun"].notna()
    measured, images, photocentres = rows[moving], rows[~moving & imaged], rows[~moving & ~imaged]
    speed = Label("input") if (measured["rv_unit"] == UNSTATED).all() else METRES_A_SECOND
    amplitude = _Column("k", "Semi-amplitude", "$K$", speed)
    tables = {
        "Orbits with radial velocities": (measured, (_PERIOD, amplitude, _E, _mass_column(measured))),
        "Photocentres from astrometry alone": (photocentres, (_PERIOD, _SIZE, _E, _TILT, _mass_column(photocentres))),
        "Orbits from images alone": (images, (_PERIOD, _AXIS, _E, _TILT, _TOTAL_MASS)),
    }
    return "".join(_table(part, columns, title, names) for title, (part, columns) in tables.items() if len(part))


def _mass_column(table: "pd.DataFrame") -> _Column:
    if (table["msini_mjup"].notna() & table["mass_mjup"].isna()).any():
        return _EITHER_MASS if table["mass_mjup"].count() else _LEAST_MASS
    return _STELLAR_MASS if (table["mass_msun"] > _HYDROGEN_BURNS).all() else _MASS


def _table(table: "pd.DataFrame", wanted: Sequence[_Column], title: str, names: dict[str, str]) -> str:
    columns = [column for column in wanted if _has_any(table, column)]
    room, marks = _MEASURE - _GAP * (len(columns) + 2) - _NUMBER_AND_MARKS, Marks()
    header = list(table)
    records = (dict(zip(header, values, strict=True)) for values in table.itertuples(index=False, name=None))
    orbits = [_orbit(record, names[record["star"]], columns, room - _NARROWEST_NAME, marks) for record in records]
    # Names get the room that most numbers leave. Any that then make a float too wide start the next.
    usual = np.quantile([[cell.width for cell in orbit.cells] for orbit in orbits], 0.98, axis=0, method="higher")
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


def _has_any(table: "pd.DataFrame", column: _Column) -> bool:
    limit, _ = _LIMITS.get(column.name, (column.name, 1.0))
    return bool(table[column.name].count() or table[limit].count())


def _orbit(row: dict[str, Any], name: str, columns: Sequence[_Column], room: float, marks: Marks) -> _Orbit:
    """Numbers that would not fit in the `room` go to the notes, the widest first."""
    remarks = [*map(flag_in_print, codes(row["star_flags"]) + codes(row["flags"])), _KINDS.get(row["kind"])]
    remarks += [condition.note for condition in conditions_on_all(row)]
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
    name, remarks = column.name, _unit_remarks(row, column)
    if column.words == _MASS.words and row["kind"] == BINARY:  # both stars say more of the masses
        return None, []
    if column == _EITHER_MASS:
        true = known(row["mass_mjup"])
        name = "mass_mjup" if true else name
        remarks.append("The mass is the true one." if true else "The mass is a minimum, m sin i.")
    limit, per_unit = _LIMITS.get(name, ("", 1.0))
    if known(row.get(limit)):
        reason, *conditions = conditions_on_limit(row, limit)
        number: Number | None = upper_limit(row[limit] / per_unit)
        remarks.append(reason.note)
    else:
        number, conditions = interval_in(row, name), conditions_on(row, name)
    return number, [*remarks, *(f"{column.words}: {each.brief}." for each in conditions)] if number else []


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
