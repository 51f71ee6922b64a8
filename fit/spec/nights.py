"""Which epochs were taken in the same night."""

import numpy as np

_NIGHT = 0.5  # days from its first exposure


def night_index(time: np.ndarray) -> np.ndarray:
    """Each epoch's night, counted from 0, for a sorted `time`."""
    starts, following = np.zeros(len(time), dtype=int), np.searchsorted(time, time + _NIGHT)
    first = following[0]
    while first < len(time):
        starts[first], first = 1, following[first]
    return np.cumsum(starts)


def means_by(index: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean of `values` in each group, where `index` counts the groups from 0."""
    return np.bincount(index, values) / np.maximum(np.bincount(index), 1)
