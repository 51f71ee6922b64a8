"""Drop the rows that hold no measurement, and count them."""

from collections import Counter

import numpy as np

from survey.reading.options import REQUIRED

UNREADABLE, COPIED, REPEATED = "not a number", "copy of another row", "repeat of another file"
# 99, 99.9, ... 9999999, in single precision because FITS tables often hold them so.
_NINES = np.array([10.0**n - 10.0**-decimals for n in range(2, 8) for decimals in range(8 - n)], dtype=np.float32)
_NINES.sort()
_ABSURD = 1e15


def clean(records: np.ndarray, flag: str, dropped: Counter[str], of_binary: bool = False) -> np.ndarray:
    """The usable `records` of one star in one file, sorted by time. `flag` is the heading of its quality flag.

    Each row that is left out is counted in `dropped`, under one reason. Those `of_binary` may hold fillers.
    """
    # `take` copies whole records, where indexing goes field by field.
    records = records.take(np.lexsort([records[name] for name in ("instrument", "err", "rv", "time")]))
    cells = np.array([records[role] for role in REQUIRED])
    tests = {  # each marks rows or cells, among those that the tests before it have left
        f"quality flag {flag}": lambda: records["failed"],
        UNREADABLE: lambda: np.isinf(cells),
        "missing value": lambda: np.isnan(cells),
        "placeholder value": lambda: _placeholders(cells),
        "error not positive": lambda: records["err"] <= 0,
        "filler for an unseen star": lambda: _fillers(records, of_binary),
    }
    for reason, test in tests.items():
        if len(records) and np.count_nonzero(marked := test()):
            bad = np.atleast_2d(marked).any(axis=0)
            dropped[reason] += int(bad.sum())
            records, cells = records[~bad], cells[:, ~bad]
    return records


def _placeholders(cells: np.ndarray) -> np.ndarray:
    absurd = np.abs(cells) > _ABSURD
    if np.count_nonzero(cells[0]) == len(cells[0]) and not np.count_nonzero(are_nines(cells)):
        return absurd
    time, rv, err = cells
    undated = far_from_the_rest(time, are_nines(time) | ((time == 0) & (np.median(time) > 40_000)))
    return absurd | undated | are_placeholders(rv) | are_placeholders(err)


def _fillers(rows: np.ndarray, of_binary: bool) -> np.ndarray:
    """A 0 or 99.9 lies among a binary's velocities, but gives itself away by recurring, even with a shared error."""
    suspect = np.ones(len(rows), bool) if of_binary else rows["component"] == 2
    if np.count_nonzero(suspect):
        _, which, counts = np.unique(rows["rv"], return_inverse=True, return_counts=True)
        suspect &= (are_nines(rows["rv"]) | (rows["rv"] == 0)) & (counts[which] >= max(2, len(rows) / 10))
    return suspect


def are_placeholders(values: np.ndarray) -> np.ndarray:
    """Which `values` are 9999, 99999.9 or the like. Shorter runs of nines count when far from the rest."""
    nines = are_nines(values)
    return (nines & (np.abs(values) >= 9999)) | far_from_the_rest(values, nines) if nines.any() else nines


def are_nines(values: np.ndarray) -> np.ndarray:
    """Which `values` are written with nines alone."""
    size = np.minimum(np.abs(values), _ABSURD)
    single = size.astype(np.float32)
    is_long = (size == 1e8 - 1) | (size == 1e9 - 1) | (size == 1e10 - 1)
    return is_long | (_NINES.take(_NINES.searchsorted(single), mode="clip") == single)


def far_from_the_rest(values: np.ndarray, suspect: np.ndarray) -> np.ndarray:
    """Which of the `suspect` among `values` lie further from the others than these are wide."""
    rest = values[~suspect]
    if not len(rest) or not suspect.any():
        return np.zeros_like(suspect)
    return suspect & ((values < rest.min() - np.ptp(rest)) | (values > rest.max() + np.ptp(rest)))


def by_component(records: np.ndarray) -> list[np.ndarray]:
    """The `records` of each star of a binary, or all of a single star's."""
    second = records["component"] == 2
    return [records[~second], records[second]] if 0 < np.count_nonzero(second) < len(records) else [records]


def without_copies(rows: np.ndarray) -> np.ndarray:
    """The sorted `rows`, less those that equal the one before."""
    if len({*rows["time"].tolist()}) == len(rows):
        return rows
    copied = np.all([rows[name][1:] == rows[name][:-1] for name in (*REQUIRED, "instrument")], axis=0)
    return rows[~np.append(False, copied)]
