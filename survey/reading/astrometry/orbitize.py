"""orbitize!'s tables, in which some rows have positions and others velocities."""

from collections.abc import Sequence

import numpy as np

from survey.reading import values
from survey.reading.astrometry.forms import ORBITIZE, Form
from survey.reading.names import candidates
from survey.reading.origin import Origin
from survey.reading.table import Chunk, RawTable


def has_velocities(table: RawTable, form: Form) -> bool:
    return form.convention is ORBITIZE and bool(_filled(table.peek(), candidates("rv", table.names)).any())


def has_positions(table: RawTable, form: Form) -> bool:
    return len(positions_in(form, table.peek())(0)) > 0


def positions_in(form: Form, chunk: Chunk) -> Chunk:
    """The rows of `chunk` that have any part of a position."""
    return _only(chunk, _filled(chunk, [form.roles[role][0] for measure in form.measures for role in measure]))


def narrow_to_star_velocities(table: RawTable, form: Form, origin: Origin) -> bool:
    """Leave in `table` only the rows with a velocity of the star itself, if there are any. `origin` is told."""
    velocities, body = candidates("rv", table.names), form.roles["companion"][0]

    def is_own(chunk: Chunk) -> np.ndarray:
        return _filled(chunk, velocities) & (values.numbers([chunk(body)])[0] == 0)

    own = is_own(table.peek())
    if (_filled(table.peek(), velocities) & ~own).any():
        origin.warnings.append("the velocities of a companion are left out; only those of object 0 are fitted")
    if own.any():
        origin.has_positions_too = True
        table.chunks = (_only(chunk, is_own(chunk)) for chunk in table.chunks)
    return origin.has_positions_too


def _filled(chunk: Chunk, columns: Sequence[int]) -> np.ndarray:
    # The first column is there to show the decimal mark.
    first, *numbers = values.numbers([chunk(n) for n in (0, *columns)])
    return np.logical_or.reduce([np.zeros(len(first), bool), *(~np.isnan(own) for own in numbers)])


def _only(chunk: Chunk, rows: np.ndarray) -> Chunk:
    return lambda position: chunk(position)[rows]
