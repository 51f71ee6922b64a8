"""The range of a plot's vertical axis, which a few noisy points must not decide. This loads without Matplotlib."""

import numpy as np

_NOISY = 3.0  # times the error of the points that decide a fit
_FEWEST = 5


def is_telling(scatter: np.ndarray, is_outlier: np.ndarray, amplitude: float = 0.0) -> np.ndarray:
    """Which points, with this `scatter`, are among the more precise, or else would show a curve of this `amplitude`."""
    if is_outlier.all():
        return is_outlier
    errors = np.sort(scatter[~is_outlier])
    weights = np.cumsum(errors**-2.0)
    usual = errors[max(np.searchsorted(weights, weights[-1] / 2), min(_FEWEST, len(errors)) - 1)]
    return ~is_outlier & (scatter <= max(_NOISY * usual, amplitude / 3))


def telling_range(y: np.ndarray, scatter: np.ndarray, is_outlier: np.ndarray, curve: np.ndarray) -> tuple[float, float]:
    """Limits that hold the `curve`, and the error bars of the points at `y` that say something of it."""
    kept = is_telling(scatter, is_outlier, float(np.ptp(curve)) / 2)
    ends = np.concatenate([np.ravel(curve), (y - scatter)[kept], (y + scatter)[kept]])
    margin = 0.06 * np.ptp(ends)
    return float(ends.min() - margin), float(ends.max() + margin)
