"""NumPy's median and percentiles, by one sort. A fit asks for a hundred, and NumPy's own take four times as long."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def percentile(values: ArrayLike, levels: float | Sequence[float], axis: int | None = None) -> Any:
    """As `np.percentile` of `values` at these `levels`, along the `axis` of a table or over all."""
    ordered = np.sort(values, axis=None) if axis is None else np.sort(np.swapaxes(values, axis, -1)).T
    if isinstance(levels, Sequence):
        return np.array([_at(ordered, level) for level in levels])
    return _at(ordered, levels)


def median(values: ArrayLike, axis: int | None = None) -> Any:
    """As `np.median` of `values`, along the `axis` of a table or over all."""
    return percentile(values, 50.0, axis)


def _at(ordered: np.ndarray, level: float) -> Any:
    place = level / 100 * (len(ordered) - 1)
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    return below + place % 1 * (above - below) + np.minimum(ordered[-1] - above, 0)  # a NaN is sorted last
