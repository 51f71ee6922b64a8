"""Drop the points that hold no measurement, and count them."""

from collections import Counter

import numpy as np

from survey.reading.cleaning import COPIED, UNREADABLE, are_nines, far_from_the_rest
from survey.reading.origin import FluxColumn

_FAINTEST, _WIDEST_ERROR = 29.9, 9.0  # magnitudes; ASAS writes 29.999 for none
_ABSURD = 1e30


def usable_points(
    records: np.ndarray, column: FluxColumn, flag: str, bad_bits: int, dropped: Counter[str]
) -> np.ndarray:
    """The usable `records` of one `column` and sector, sorted by time. Their errors are NaN if they have none.

    A row is left out if its quality `flag` has any of the `bad_bits`. Each is counted in `dropped`, under one reason.
    """
    records = records[np.lexsort([records[name] for name in ("err", "value", "time")])]
    # Programs fill a column of errors that they do not know with zeros or NaN.
    has_errors = bool((records["err"] > 0).any())
    if not has_errors:
        records["err"] = np.nan
    measured = ("time", "value", "err")[: 2 + has_errors]
    tests = {
        f"quality flag {flag}": lambda rows: rows["quality"] & bad_bits != 0,
        "upper limit": lambda rows: rows["is_limit"],
        UNREADABLE: lambda rows: np.isinf([rows[name] for name in measured]).any(axis=0),
        "missing value": lambda rows: np.isnan([rows[name] for name in measured]).any(axis=0),
        "placeholder value": lambda rows: _placeholders(rows, column),
        "error not positive": lambda rows: rows["err"] <= 0,
        COPIED: lambda rows: np.append(False, (np.diff(rows["time"]) == 0) & (np.diff(rows["value"]) == 0)),
    }
    for reason, test in tests.items():
        if len(records) and (bad := test(records)).any():
            dropped[reason] += int(bad.sum())
            records = records[~bad]
    return records


def _placeholders(rows: np.ndarray, column: FluxColumn) -> np.ndarray:
    time, value, error = rows["time"], rows["value"], np.nan_to_num(rows["err"])
    found = far_from_the_rest(time, are_nines(time) | (time == 0)) | (np.abs([time, value, error]) > _ABSURD).any(0)
    found |= far_from_the_rest(error, are_nines(error))
    found |= far_from_the_rest(value, are_nines(value) | (value == 0))
    if column.is_magnitude and not column.unit:
        return found | (np.abs(value) > _FAINTEST) | (error > _WIDEST_ERROR) & (not column.error_unit)
    if not column.is_magnitude and not column.unit and np.mean(value > 0) > 0.5:
        is_bright = np.median(value) > 10 * np.median(np.abs(np.diff(value, prepend=value[0])))
        return found | (is_bright & ((value == 0) | ((value < 0) & (are_nines(value) | (value == -1)))))
    return found
