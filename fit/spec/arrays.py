"""Plain arrays from those of NumPy, pandas and astropy, without losing a unit or a mask.

Neither library is imported unless one of its objects is given.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fit.errors import InputError
from fit.spec import time_systems


class Measured(NamedTuple):
    values: np.ndarray  # NaN where masked
    masked: np.ndarray
    unit: Any = None  # astropy's

    def to(self, unit: Any, name: str) -> "Measured":
        """The same in another `unit`. `name` is for the message if they cannot be converted."""
        from astropy import units

        try:
            with units.add_enabled_aliases({"days": units.day}):
                scale = units.Unit(str(self.unit)).to(unit)
        except (ValueError, TypeError):
            raise InputError(f"{name} is in {self.unit}, which cannot be converted to {unit}") from None
        return Measured(self.values * scale, self.masked, unit)


def measured(column: Any, name: str) -> Measured:
    """The numbers of `column`, with its mask and unit. `name` is for messages."""
    if type(column) is np.ndarray and column.dtype == float:  # as the reader gives, for every star of a survey
        return Measured(column, np.zeros(column.shape, bool))
    try:
        column = _joined(column)
        cells, masked = _unmasked(column)
        values = np.full(cells.shape, np.nan)
        values[~masked] = cells[~masked]
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    unit = getattr(column, "unit", None)
    return Measured(values, masked, unit if str(unit or "") else None)


def days(column: Any) -> tuple[Measured, float | None]:
    """The times of `column` in days, and their time zero if it states one."""
    column = _joined(column)
    if hasattr(column, "jd1"):  # astropy's Time, or its TimeDelta
        if column.format == "mjd":
            return measured(column.mjd, "time"), time_systems.MJD
        return measured(column.jd, "time"), time_systems.JD if hasattr(column, "mjd") else None
    kind = getattr(getattr(column, "dtype", None), "kind", "")
    if kind in ("M", "m"):
        stamps = np.asarray(column, dtype=f"{kind}8[us]")
        values = (stamps - np.zeros((), stamps.dtype)) / np.timedelta64(1, "D") + time_systems.UNIX * (kind == "M")
        return Measured(values, np.isnan(values) | _unmasked(column)[1]), time_systems.JD if kind == "M" else None
    times = measured(column, "time")
    if times.unit is None or "jd" in str(times.unit).lower():
        return times, time_systems.time_zero_in(str(times.unit))
    return times.to("d", "time"), None


def labels(column: Any) -> tuple[np.ndarray, np.ndarray]:
    """The cells of `column` as text, and which of them are missing."""
    cells, masked = _unmasked(column)
    if cells.dtype.kind in "Of":
        masked = masked | np.reshape([cell is None or cell != cell for cell in cells[...].flat], cells.shape)
    return cells.astype(str), masked


def _joined(column: Any) -> Any:
    """A list of quantities or times as one of them."""
    is_list = isinstance(column, Sequence) or (getattr(column, "dtype", None) == np.dtype(object) and column.ndim == 1)
    if is_list and any(hasattr(cell, "jd1") for cell in column):
        return type(next(iter(column)))(list(column))
    if is_list and any(hasattr(cell, "unit") and hasattr(cell, "to_value") for cell in column):
        from astropy.units import Quantity

        return Quantity(list(column))
    return column


def _unmasked(column: Any) -> tuple[np.ndarray, np.ndarray]:
    # A NaN among pandas' plain floats is no mask: it is refused, as in any other array.
    if hasattr(column, "isna") and column.dtype != np.dtype(float):
        masked = np.asarray(column.isna())
        return np.where(masked, np.array(None), np.asarray(column, dtype=object)), masked
    cells = np.asarray(getattr(column, "unmasked", column))
    mask = getattr(column, "mask", False)
    return cells, np.broadcast_to(False if callable(mask) else mask, cells.shape)
