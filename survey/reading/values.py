"""Cells to numbers, dates and labels."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from fit.errors import InputError
from fit.spec.time_systems import UNIX

_NUMBER = re.compile(r"[-+−–]?(?:\d[\d.,'’\u00a0\u202f]*|[.,]\d+)(?:[eEdD][-+]?\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[-+][\d:]+)?)?")
_SPELLING = str.maketrans({"−": "-", "–": "-", "D": "e", "d": "e", "'": "", "’": "", "\u00a0": "", "\u202f": ""})
# For each decimal mark, a number that is written with it. Thousands may be grouped with the other mark.
_WRITTEN_WITH = {
    mark: re.compile(rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+)(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}
_BYTES_REPR = re.compile(r"b'(.*)'")


def is_value(cell: str) -> bool:
    """Whether the cell is a number or a date, in any spelling."""
    return bool(_NUMBER.fullmatch(cell) or _DATE.fullmatch(cell))


def numbers(columns: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Floats, with NaN for an empty cell or a word, and infinity for digits that make no number.

    The columns are read together because they share one decimal mark.
    """
    plain = [_floats(column) for column in columns]
    if all(column is not None for column in plain):
        return [column for column in plain if column is not None]
    odd = {n: _texts(column) for n, column in enumerate(columns) if plain[n] is None}
    has_comma = any("," in cell for column in odd.values() for cell in column)
    mark = _decimal_mark([cell for column in columns for cell in _texts(column)]) if has_comma else "."
    return [
        np.array([_number(cell, mark) for cell in odd[n]], dtype=float) if column is None else column
        for n, column in enumerate(plain)
    ]


def _texts(column: np.ndarray) -> list[str]:
    return [str(cell).strip().translate(_SPELLING) for cell in column]


def _floats(column: np.ndarray) -> np.ndarray | None:
    try:
        values = column.astype(float)
    except (ValueError, TypeError):
        try:
            values = np.where(column == "", "nan", column).astype(float)
        except (ValueError, TypeError):
            return None
    return np.where(np.isinf(values), np.nan, values)


def _decimal_mark(cells: list[str]) -> str:
    comma = next((cell for cell in cells if "," in cell and is_value(cell)), None)
    if comma is None:
        return "."
    proof = {}
    for cell in cells:
        marks = [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            proof[marks[0]] = cell
    if len(proof) == 2:
        raise InputError(f"decimal points ({proof['.']}) and decimal commas ({proof[',']}) are mixed; use one")
    if not proof:
        raise InputError(f"the comma in {comma} may mark decimals or thousands; write the numbers with points")
    return next(iter(proof))


def _number(cell: str, mark: str) -> float:
    if not any(map(str.isdigit, cell)) or cell.startswith("#"):  # #DIV/0! is a spreadsheet's missing value
        return np.nan
    if not _WRITTEN_WITH[mark].fullmatch(cell):
        return np.inf
    try:
        return float(cell.replace("," if mark == "." else ".", "").replace(" ", "").replace(",", "."))
    except ValueError:
        return np.inf


def julian_dates(column: np.ndarray) -> np.ndarray | None:
    """Julian dates if the column holds calendar dates, which must be in ISO order to be unambiguous."""
    if column.dtype.kind != "M" and not any(_DATE.fullmatch(str(cell).strip()) for cell in column[:100]):
        return None
    import pandas as pd

    dates = pd.to_datetime(pd.Series(column), format="ISO8601", errors="coerce", utc=True)
    return ((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(float) + UNIX


def labels(column: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The distinct cells as text, empty where missing, and each row's position among them."""
    listed = column.tolist()
    cells = {cell: code for code, cell in enumerate(dict.fromkeys(listed))}
    codes = np.fromiter(map(cells.__getitem__, listed), np.int32, len(listed))
    texts: dict[str, int] = {}
    merged = np.array([texts.setdefault(_label(cell), len(texts)) for cell in cells], dtype=np.int32)
    return list(texts), merged[codes]


def coded(texts: list[str], codes: np.ndarray, is_row: np.ndarray, known: dict[str, int]) -> np.ndarray:
    """From a chunk's `codes` of `texts`, where it `is_row`, to those of the whole table, which `known` collects."""
    texts, codes = [*texts, ""], np.where(is_row, codes, len(texts))
    used = np.flatnonzero(np.bincount(codes))
    positions = np.zeros(len(texts), np.int32)
    positions[used] = [known.setdefault(texts[code], len(known)) for code in used]
    return positions[codes]


def _label(cell: Any) -> str:
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        if abs(cell) > 2**53:
            raise InputError(f"the id {cell} is a floating-point number and has lost digits; store ids as text")
        return str(int(cell))
    text = (cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)).strip()
    text = unicodedata.normalize("NFC", text).replace("\u00a0", " ")
    # pandas writes bytes to CSV as b'j'.
    return match[1] if (match := _BYTES_REPR.fullmatch(text)) else text
