"""orbitize!'s tables, in which some rows have positions and others velocities."""

from collections.abc import Sequence

import numpy as np

from survey.reading import values
from survey.reading.astrometry.forms import ORBITIZE, Form
from survey.reading.names import candidates
from survey.reading.table import Chunk, RawTable


def has_velocities(table: RawTable, form: Form) -> bool:
    return form.convention is ORBITIZE and bool(_filled(table.peek(), candidates("rv", table.names)).any())


def has_positions(table: RawTable, form: Form) -> bool:
    return len(positions_in(form, table.peek())(0)) > 0


def positions_in(form: Form, chunk: Chunk) -> Chunk:
    """The rows of `chunk` that have any part of a position."""
    return _only(chunk, _filled(chunk, [form.roles[role][0] for measure in form.measures for role in measure]))


def velocities_in(table: RawTable, chunk: Chunk) -> Chunk:
    """The rows of `chunk` that have a velocity."""
    return _only(chunk, _filled(chunk, candidates("rv", table.names)))


def _filled(chunk: Chunk, columns: Sequence[int]) -> np.ndarray:
    # The first column is there to show the decimal mark.
    first, *numbers = values.numbers([chunk(n) for n in (0, *columns)])
    return np.logical_or.reduce([np.zeros(len(first), bool), *(~np.isnan(own) for own in numbers)])


def _only(chunk: Chunk, rows: np.ndarray) -> Chunk:
    return lambda position: chunk(position)[rows]
