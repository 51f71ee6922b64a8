"""Columns without a role that divide the rows, as an unrecognised star or instrument would."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from statistics import median
from typing import NamedTuple

import numpy as np

from fit.errors import InputError
from fit.spec.observations import MAX_INSTRUMENTS
from survey.reading import values
from survey.reading.names import NEVER_GROUPS, SELDOM_GROUPS, matching
from survey.reading.origin import DataSet, Grouping
from survey.reading.table import CHUNK_ROWS, Chunk, RawTable

_FRACTION = re.compile(r"[-+−]?\d*[.,]\d*[1-9]\d*(?:[eEdD][-+]?\d+)?|\d{4}-\d\d-\d\d.*")
_NO_LABEL = {"", "nan", "\\nodata", "-", "--", "---", "..."}
_MOST_COLUMNS = 6
_MOST_SETS = 12  # in a table whose stars are known, a column with more labels is not of data sets
_MOST_COMPARED = 30
_AT_ONE_TIME = 0.005  # days


def labels_in(sample: Chunk, position: int) -> list[str]:
    """The labels in the column at `position` of `sample`, if it has words or whole numbers that recur; else none."""
    with suppress(InputError):
        cells = sample(position)
        if not any(map(_FRACTION.fullmatch, values.labels(cells[:100])[0])):
            labels = values.labels(cells)[0]
            if 2 * len(labels) <= len(cells) and not any(map(_FRACTION.fullmatch, labels)):
                return labels
    return []


def find_groupings(table: RawTable, sample: Chunk, used: Collection[int], has_stars: bool) -> list[Grouping]:
    """The columns of `table`, other than the `used`, that may label stars or data sets. Words come before numbers.

    `sample` is its first chunk, and `has_stars` says whether it has a star column.
    """
    found = []
    for n in sorted({*range(len(table.names))} - {*used, *table.units, *matching(NEVER_GROUPS, table.names)}):
        labels = labels_in(sample, n)
        divides = len(labels) > 1 or (labels and len(sample(n)) == CHUNK_ROWS and not has_stars)
        if divides and not (has_stars and len(labels) > _MOST_SETS):
            found.append((bool(matching(SELDOM_GROUPS, [table.names[n]])), not _are_words(labels), n))
    return [Grouping(table.names[n] or str(n + 1), n, {}) for *_, n in sorted(found)[:_MOST_COLUMNS]]


def may_be_data_sets(labels: Collection[str]) -> bool:
    """Whether a column with these `labels` may name instruments. Many numbers are rather those of nights or runs."""
    return 1 < len(labels) <= (MAX_INSTRUMENTS if _are_words(labels) else _MOST_SETS)


def _are_words(labels: Collection[str]) -> bool:
    return any(label.lower() not in _NO_LABEL and not values.is_value(label) for label in labels)


def examine_groups(data: DataSet, may_split: bool, notes: list[str], warnings: list[str]) -> DataSet:
    """`data`, with a zero point for each group whose velocities plainly lie apart, if it `may_split`.

    What the user should know is added to `notes` and `warnings`.
    """
    origin = data.origin
    for column, grouping in enumerate(origin.groupings if len(data.records) >= 6 else ()):
        codes = data.records["groups"][:, column]
        divided = list(_divided_instruments(data.records, codes))
        if not divided:
            continue
        name, labels = grouping.heading, list(grouping.labels)
        advice = f"use --columns instrument={name}" + f" or --columns star={name}" * (not origin.has_stars)
        if any(map(_lie_apart, divided)):
            finding = f"{origin.title}: the velocities differ plainly from one value of column {name} to another"
            if len(np.unique(codes)) > MAX_INSTRUMENTS:
                raise InputError(f"{finding}; if it names the stars, use --columns star={name}")
            warnings.append(f"{finding}{', so each has its own zero point' * may_split}; to settle it, {advice}")
            data = _split(data, codes, labels) if may_split else data
        elif matching(SELDOM_GROUPS, [name]):
            continue
        elif any(map(_scatters_differ, divided)) or _differ_at_one_time(data.records, codes):
            warnings.append(f"{origin.title}: the values of column {name} seem to mark different stars; {advice}")
        elif not (origin.has_stars and any(data.instruments)) and _may_be_names([labels[n] for n in {*codes.tolist()}]):
            notes.append(f"{origin.title}: column {name} divides the rows and is not used; if it should be, {advice}")
    return data


def _may_be_names(labels: list[str]) -> bool:
    return _are_words(labels) or len(labels) <= _MOST_SETS or all(len(label) > 2 for label in labels)


class _Group(NamedTuple):
    """The rows of one instrument that share a label, in order of time."""

    time: np.ndarray
    rv: np.ndarray
    error: float  # the mean


def _divided_instruments(records: np.ndarray, codes: np.ndarray) -> Iterator[list[_Group]]:
    """For each instrument that `codes` divide, its largest groups."""
    if (codes == codes[0]).all():
        return
    time, rv, err, instruments = (records[name] for name in ("time", "rv", "err", "instrument"))
    for instrument in set(instruments.tolist()):
        own = instruments == instrument
        largest = [code for code, count in Counter(codes[own].tolist()).most_common(_MOST_COMPARED) if count > 1]
        if len(largest) > 1:
            members = (own & (codes == code) for code in largest)
            yield [_Group(time[rows], rv[rows], err[rows].mean()) for rows in members]


def _spread(values: np.ndarray, share: float) -> float:
    """The range of `values` without this `share` at either end. NumPy's percentiles are too slow for every star."""
    ordered, skipped = np.sort(values), int(share * len(values))
    return ordered[-1 - skipped] - ordered[skipped]


def _lie_apart(groups: list[_Group]) -> bool:
    """Whether two groups differ by more than chance, their scatter or the star's motion between them can explain."""
    groups = [group for group in groups if len(group.rv) >= 3 and group.time[-1] - group.time[0] > 1]
    level = np.array([median(group.rv.tolist()) for group in groups])
    if len(groups) < 2 or level.max() - level.min() < min(group.error for group in groups):
        return False
    size, variance, error, middle, span = np.transpose(
        [(len(rv), rv.var(ddof=1), error, time.mean(), time[-1] - time[0]) for time, rv, error in groups]
    )
    freedom = (size - 1).sum()
    variance = np.maximum(np.maximum(variance, error**2), (size - 1) @ variance / freedom)
    gap = np.abs(level[:, None] - level)
    # A steady drift moves a group by 3.5 times its scatter over its own span. Allow twice that.
    drift = 7 * np.abs(middle[:, None] - middle) / np.maximum(span[:, None], span)
    beyond_motion = gap > (1.5 + drift) * np.sqrt((variance[:, None] + variance) / 2)
    # About the 0.1% point of Student's t, raised for the number of groups.
    chance = 3.5 + 18 / freedom + np.log(len(groups) - 1)
    beyond_chance = gap > chance * np.sqrt((variance / size)[:, None] + variance / size)
    return bool((beyond_motion & beyond_chance).any())


def _scatters_differ(groups: list[_Group]) -> bool:
    """Stars whose velocities each have their mean removed still vary by different amounts over the same years."""
    groups = [group for group in groups if len(group.rv) >= 10]
    spreads = [max(_spread(group.rv, 0.1), 3 * group.error) for group in groups]
    if len(groups) < 2 or max(spreads) < 3 * min(spreads):
        return False
    quiet, loud = groups[np.argmin(spreads)], groups[np.argmax(spreads)]
    start, end = np.percentile(quiet.time, [10, 90])
    meanwhile = loud.rv[(loud.time >= start) & (loud.time <= end)]
    if len(meanwhile) < 5 or len(np.unique(quiet.time.round())) < 8:
        return False
    return _spread(meanwhile, 0.25) > max(3 * min(spreads), 5 * loud.error)


def _differ_at_one_time(records: np.ndarray, codes: np.ndarray) -> bool:
    """The two stars of a binary, or the stars of one field, are measured together."""
    earlier, later = records[:-1], records[1:]
    together = (later["time"] - earlier["time"] < _AT_ONE_TIME) & (later["instrument"] == earlier["instrument"])
    if len(pairs := np.flatnonzero(together & (codes[1:] != codes[:-1]))) < 3:
        return False
    earlier, later = earlier[pairs], later[pairs]
    return bool(np.median(np.abs(later["rv"] - earlier["rv"]) / np.hypot(later["err"], earlier["err"])) > 10)


def _split(data: DataSet, codes: np.ndarray, labels: list[str]) -> DataSet:
    records = data.records.copy()
    pairs, records["instrument"] = np.unique([records["instrument"], codes], axis=1, return_inverse=True)
    instruments = [f"{data.instruments[instrument]} {labels[code]}".strip() for instrument, code in pairs.T]
    return DataSet(data.origin, records, instruments)
