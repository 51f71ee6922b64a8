"""File each velocity of a star under its component, whichever way its files tell them apart."""

from collections.abc import Mapping, Sequence

import numpy as np

from survey.reading.binaries.files import from_files
from survey.reading.binaries.tables import Remarks, filed_under, from_columns, from_labels, is_labelled_second
from survey.reading.origin import Origin, Part

_CLOSE = 0.01  # days, and well over the tolerance of one spectrum


def may_be_double_lined(parts: Sequence[Part], given: Mapping[str, str]) -> bool:
    """A quick test, which most single-lined stars fail, of a star's raw `parts` and the columns that were `given`."""
    if given.get("component") or any(origin.lines or origin.component is not None for origin, _ in parts):
        return True
    time = np.sort(parts[0][1]["time"])
    return len(parts) > 1 or int(np.count_nonzero(time[1:] < time[:-1] + _CLOSE)) >= 3


def with_components(parts: Sequence[Part], given: Mapping[str, str], remarks: Remarks) -> Sequence[Part]:
    """A star's raw `parts`, with the second star's records marked and a third's left out."""
    if not may_be_double_lined(parts, given):
        return parts
    parts = [(origin, from_columns(origin, own, given, remarks) if origin.lines else own) for origin, own in parts]
    if "" in (given.get("component"), given.get("rv2")):
        return parts
    parts = [part if _has_second(part) else from_labels(*part, given, remarks) for part in parts]
    parts = from_files(parts, given, remarks)
    if any(map(_has_second, parts)):
        parts = [part if _has_second(part) or part[0].pair else _of_one_star(*part, remarks) for part in parts]
    return parts


def _of_one_star(origin: Origin, records: np.ndarray, remarks: Remarks) -> Part:
    if is_labelled_second(origin, records):
        return origin, filed_under(2, records)
    remarks.notes.append(f"{origin.title}: its velocities are taken as the first star's")
    return origin, records


def _has_second(part: Part) -> bool:
    return bool((part[1]["component"] == 2).any())
