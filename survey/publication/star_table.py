"""A star's table of parameters in LaTeX."""

import re
import textwrap
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

from fit import InputError, StarFit
from fit.spec.observations import UNSTATED
from survey.parameters import parameter_sections
from survey.parameters.entries import Entry, Section
from survey.publication.floats import SMALL, Floats, Marks, Note, Page, superscript
from survey.publication.letters import LONGEST_WORD, escaped, line_count, printable, shortened
from survey.publication.mathematics import Cell, number_cell
from survey.summaries import mode_condition, solution_condition

_COLUMN = 221.0  # pt: one of two, in `article` on A4 paper
_MEASURE, _GAP = _COLUMN / SMALL.em, 0.7  # em
_WIDEST_UNSTACKED = 10.0  # em. Wider values would make most labels wrap
_WIDEST_VALUE = 14.0  # em. A wider one goes under its label
_LONGEST_LABEL_WORD = min(LONGEST_WORD, _MEASURE - _WIDEST_VALUE - _GAP - 2)  # leaves room for the marks of notes
_LONGEST_REMARK = 1200  # letters: half a page


class _Row(NamedTuple):
    group: tuple[int, str]  # the section's number, and its heading in LaTeX
    notes: list[Note]
    height: float
    opening: float
    latex: str
    widths: tuple[float, ...] = ()


def latex_table(fit: StarFit) -> str:
    """The parameters as `table` environments, each of which fits one column of two. They need no package.

    Flags, verdicts and conditions are in the notes.

    Args:
        fit: One star's result, from `fit_one` or from a run.
    """
    if not fit.draws:
        raise InputError(f"{fit.name} has no parameters: {fit.summary.get('message')}")
    name, marks = shortened(printable(fit.name)), Marks()
    floats = Floats(
        "table",
        narrowest=_COLUMN,
        widest=290,
        type=SMALL,
        caption=f"Parameters of {name}.",
        continued=f"{name}, continued.",
        head_rows=1,
    )
    sections = parameter_sections(fit)
    widths = (_value(entry).width for section in sections for entry in section.entries)
    taken = max([3.0, *(width for width in widths if width <= _WIDEST_VALUE)]) + _GAP
    rows = (row for number, section in enumerate(sections) for row in _rows(number, section, _MEASURE - taken, marks))
    return floats.typeset(map(Note, _remarks(fit)), rows, partial(_tabular, taken=taken))


def _remarks(fit: StarFit) -> Iterator[str]:
    words = "Values are posterior medians, with the 16th and 84th percentiles."
    words += (solution_condition if fit.eclipsing else mode_condition)(fit)
    if not (fit.eclipsing or fit.summary["n_planets"]):
        words += f" No {'orbit' if fit.astrometric else 'planet'} was detected."
    elif (system := fit.summary.get("time_system")) and system != UNSTATED:
        words += f" Times are in {system}."
    yield words
    if fit.summary.get("flags"):
        yield from textwrap.wrap(f"Flagged: {printable(str(fit.summary['message']))}.", _LONGEST_REMARK)


def _rows(number: int, section: Section, measure: float, marks: Marks) -> Iterator[_Row]:
    """Labels have a `measure` of so many em."""
    shared = [marks.note(condition.note) for condition in section.conditions]
    name = shortened(printable(section.name))
    heading = rf"\textit{{{escaped(name)}}}{superscript(shared)}"
    # Italics are wider than the widths allow for.
    opening = SMALL.height(line_count(name + "m" * len(shared), 0.9 * _MEASURE))
    for entry in section.entries:
        notes = [marks.note(condition.note) for condition in entry.conditions]
        notes += [marks.note(f"Verdict on the orbit: {entry.verdict}.")] if entry.verdict else []
        text = shortened(printable(entry.name.text))
        label = entry.name.latex or escaped(text, _LONGEST_LABEL_WORD)
        unit = f" ({entry.unit.latex or escaped(entry.unit.text, _LONGEST_LABEL_WORD)})" * bool(entry.unit.text)
        words = (_as_read(label) if entry.name.latex else text) + _as_read(unit) + "o" * len(notes)
        label += unit + superscript(notes)
        height = SMALL.height(line_count(words, measure, _LONGEST_LABEL_WORD))
        if (value := _value(entry)).width <= _WIDEST_VALUE:
            latex = rf"\raggedright {label} & {value.latex} \\"
        else:
            latex = rf"\raggedright {label} & \\ \multicolumn{{2}}{{@{{}}r@{{}}}}{{{value.latex}}} \\"
            height += SMALL.height()
        yield _Row((number, heading), shared + notes, height, opening, latex)


def _value(entry: Entry) -> Cell:
    cell = number_cell(entry.number)
    return cell if cell.width <= _WIDEST_UNSTACKED else number_cell(entry.number, stacked=True)


def _as_read(latex: str) -> str:
    """Letters that are as wide as a label of ours."""
    return re.sub(r"\\mathrm|[$^_{}]", "", re.sub(r"\\(?!mathrm)([a-z]+|,)", "Q", latex, flags=re.IGNORECASE))


def _tabular(page: Page[_Row], taken: float) -> list[str]:
    """The values have `taken` so many em, and the labels wrap in the rest."""
    labels = rf"p{{\dimexpr\linewidth-{taken + 0.05:.1f}em\relax}}"
    lines = [rf"\begin{{tabular}}{{@{{}}{labels}@{{\hspace{{{_GAP}em}}}}l@{{}}}}"]
    lines += [r"\hline", r"Parameter & Value \\"]
    for (_, heading), rows in groupby(page.rows, lambda row: row.group):
        lines += [r"\hline", rf"\multicolumn{{2}}{{@{{}}p{{\linewidth}}@{{}}}}{{\raggedright {heading}}} \\"]
        lines += [row.latex for row in rows]
    return [*lines, r"\hline", r"\end{tabular}"]
