"""What is particular to the files of Gaia's DataLink: a row for each transit, with arrays over its CCDs."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from fit.errors import InputError
from survey.reading import quality
from survey.reading.astrometry.columns import named
from survey.reading.table import Chunk, RawTable

_PUNCTUATION = str.maketrans("()[]{},", " " * 7)
_FITS_FALSE = ord("F")  # which some versions of astropy leave as it is, in arrays of varying length


def has_long_rows(names: Sequence[str]) -> bool:
    """Whether these `names` are DataLink's, whose rows take some thousand characters."""
    return bool(named("usedbyagisal|obstimebarycorr", names))


def per_ccd(table: RawTable, chunk: Chunk, times: Collection[int], columns: Collection[int]) -> Chunk:
    """The `chunk` of `table` with a row for each CCD, if its `times` are arrays. Other `columns` may then be too."""
    if not any(_is_array(cell) for n in times for cell in chunk(n)):
        return chunk
    arrays = {n: [*map(_elements, chunk(n))] for n in columns if any(map(_is_array, chunk(n)))}
    sizes = np.array([[*map(len, rows)] for rows in arrays.values()])
    ccds = np.maximum(sizes.max(axis=0), 1)
    for n, own in zip(arrays, sizes, strict=True):
        if (odd := (own > 0) & (own != ccds)).any():
            raise InputError(f"a transit has {ccds[odd][0]} CCDs, but {own[odd][0]} values of {table.names[n]}")

    @cache
    def cells(position: int) -> np.ndarray:
        if position not in arrays:
            return np.repeat(chunk(position), ccds)
        rows = [row if len(row) else np.full(size, np.nan) for row, size in zip(arrays[position], ccds, strict=True)]
        if any(isinstance(row, list) for row in rows):
            return np.array([cell for row in rows for cell in row], dtype=object)
        return np.concatenate(rows)

    return cells


def _is_array(cell: Any) -> bool:
    return cell.lstrip().startswith(("(", "[", "{")) if isinstance(cell, str) else np.ndim(cell) > 0


def _elements(cell: Any) -> list[str] | np.ndarray:
    """Words or floats. A cell that is no array is an empty one."""
    if not _is_array(cell):
        return []
    if isinstance(cell, str):
        if not cell.rstrip().endswith((")", "]", "}")):
            raise InputError(f"it looks truncated: the array that ends in {cell[-20:]!r} is not closed")
        return cell.translate(_PUNCTUATION).split()
    with suppress(ValueError, TypeError):
        return np.ma.filled(np.asanyarray(cell).astype(float), np.nan)
    return [*map(str, cell)]


def is_set(cells: np.ndarray) -> np.ndarray:
    """Which `cells` of a flag are true. An empty one is not."""
    levels = np.nan_to_num(cells if cells.dtype.kind in "fiub" else quality.levels(cells))
    return (levels != 0) & (levels != _FITS_FALSE)


def as_stored(numbers: np.ndarray) -> np.ndarray:
    """The archive holds these `numbers` in single precision, and each format prints them to other decimals."""
    return numbers.astype(np.float32).astype(float)


def source_in(name: str) -> str:
    """The source_id in the `name` that DataLink gave to one star's file, or nothing."""
    match = re.match(r"(?i)epoch.astrometry\W+gaia.dr\d\w*?[ _](\d+)(?!\d)", name)
    return match[1] if match else ""
