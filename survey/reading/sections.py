"""Labels that a typed table gives once for all the rows below: in a line of their own, or in the first row alone."""

import re
from collections.abc import Sequence

import numpy as np

from survey.reading.designations import names_a_spectrograph
from survey.reading.names import COMPONENT, SECTION, candidates, matching
from survey.reading.table import CHUNK_ROWS, Chunk, RawTable

_HEADING = re.compile(r"(?!#|nan?$|\d{4}-\d\d).*[a-z]{2}", re.IGNORECASE)


def label_every_row(table: RawTable, rows: Chunk, others: Sequence[int] = ()) -> Chunk:
    """The first `rows` of `table`, each with its labels. Lines of headings become one more column, `section`.

    `others` are the positions of labels besides the star, the instrument and the component.
    """
    if not table.is_typed or not 0 < len(rows(0)) < CHUNK_ROWS:
        return rows
    columns = [rows(n) for n in range(len(table.names))]
    stars, instruments = candidates("star", table.names), candidates("instrument", table.names)
    for n in (*stars, *instruments, *matching(COMPONENT, table.names), *others):
        labels = columns[n][columns[n] != ""]
        if columns[n][0] and len(set(labels)) == len(labels) <= len(columns[n]) / 2:
            columns[n] = _filled_down(columns[n])

    alone = np.all([column == "" for column in columns[1:]], axis=0)
    headings = np.zeros_like(alone)
    # In a column of names, a lone one is rather a star without velocities.
    is_heading = names_a_spectrograph if 0 in stars else _HEADING.match
    for row in np.flatnonzero(alone[:-1] & ~alone[1:]):
        headings[row] = bool(is_heading(columns[0][row]))
    if not headings.any() or 0 in instruments:
        return columns.__getitem__
    sections = _filled_down(np.where(headings, columns[0], ""))
    # Other headings may be seasons or pages, and are tested like any unused column.
    if any(map(names_a_spectrograph, set(sections))):
        table.descriptions[len(columns)] = "spectrograph"
    table.names.append(SECTION)
    return [column[~headings] for column in (*columns, sections)].__getitem__


def _filled_down(cells: np.ndarray) -> np.ndarray:
    return cells[np.maximum.accumulate(np.where(cells != "", np.arange(len(cells)), 0))]
