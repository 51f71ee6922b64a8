"""Tables that are already in memory."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from fit.errors import InputError
from fit.spec import arrays
from fit.spec.time_systems import system_name
from survey.reading.table import CHUNK_ROWS, RawTable


def memory_table(table: Any) -> RawTable:
    """From a `table` of astropy or pandas, a structured array or a mapping of arrays."""
    if hasattr(table, "colnames"):
        named = [(name, table[name]) for name in table.colnames]
    elif hasattr(table, "iloc"):
        indexed = [(name, table.index.get_level_values(name)) for name in table.index.names if name is not None]
        named = [*table.items(), *((name, column.to_series()) for name, column in indexed if name not in table)]
    elif isinstance(table, Mapping):
        named = list(table.items())
    elif getattr(getattr(table, "dtype", None), "names", None):
        named = [(name, table[name]) for name in table.dtype.names]
    else:
        raise InputError(f"expected paths, a DataFrame, a Table or a mapping of arrays, not {type(table).__name__}")

    columns = [_array(column) for _, column in named]
    lengths = {str(name): len(column) for (name, _), column in zip(named, columns, strict=True) if column.ndim}
    if len(set(lengths.values())) > 1:
        raise InputError(f"the columns differ in length: {', '.join(f'{k} {n}' for k, n in lengths.items())}")
    length = max(lengths.values(), default=0)

    def cells(start: int, position: int) -> np.ndarray:
        column = columns[position]
        if column.ndim > 1 and raw.takes_arrays:
            return np.fromiter(column[start : start + CHUNK_ROWS], object)
        if column.ndim > 1:
            raise InputError(f"column {named[position][0]!r} has several values in each row")
        part = (column if column.ndim else np.broadcast_to(column, length))[start : start + CHUNK_ROWS]
        if np.ma.is_masked(part):
            return np.where(np.ma.getmaskarray(part), np.array(None), np.asarray(part).astype(object))
        return np.asarray(part)

    units = {n: str(getattr(column, "unit", None) or "") for n, (_, column) in enumerate(named)}
    units = {n: unit for n, unit in units.items() if unit.lower().strip("- ") not in ("", "none", "null", "unknown")}
    chunks = (partial(cells, start) for start in range(0, max(length, 1), CHUNK_ROWS))
    descriptions = {n: _description(column) for n, (_, column) in enumerate(named)}
    keywords = {str(key).upper(): value for key, value in table.meta.items()} if hasattr(table, "colnames") else {}
    raw = RawTable([str(name) for name, _ in named], chunks, units, descriptions=descriptions, keywords=keywords)
    return raw


def _description(column: Any) -> str:
    if hasattr(column, "jd1"):
        return system_name(arrays.days(column)[1])
    return str(getattr(getattr(column, "info", None), "description", None) or "")


def _array(column: Any) -> np.ndarray:
    if hasattr(column, "jd1"):  # astropy's Time and TimeDelta
        return arrays.days(column)[0].values
    if hasattr(column, "iloc"):
        exact = column.hasnans and column.dtype != np.float64
        return column.to_numpy(dtype=object, na_value=None) if exact else column.to_numpy()
    if hasattr(column, "mask"):
        return np.ma.array(np.asarray(getattr(column, "unmasked", column)), mask=column.mask)
    return np.asarray(column)
