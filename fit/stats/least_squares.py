"""Levenberg–Marquardt from many starts at once, for narrow and curved valleys."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Residuals = Callable[[np.ndarray], np.ndarray]  # from points (point, dimension) to (point, residual)

_DAMPINGS = np.array([0.03, 1.0, 30.0])  # tried together, as multiples of the last that worked
_CORRECTIONS = 2


class Minima(NamedTuple):
    points: np.ndarray
    squares: np.ndarray  # (point,): the summed squared residuals


def jacobians(residuals: Residuals, points: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """(point, dimension, residual): the slopes of `residuals` at `points`, by central differences of `steps`."""
    nudged = points[:, None, None] + np.array([1, -1])[:, None, None] * np.diag(steps)
    values = residuals(nudged.reshape(-1, len(steps))).reshape(*nudged.shape[:3], -1)
    return np.nan_to_num((values[:, 0] - values[:, 1]) / (2 * steps[:, None]))


def least_squares(
    residuals: Residuals,
    starts: np.ndarray,
    scales: np.ndarray,
    steps: np.ndarray,
    *,
    iterations: int,
    tolerance: float,
    aims: np.ndarray | None = None,
) -> Minima:
    """The nearest minimum of the summed squares from each start.

    Each step is followed by corrections with the same slopes, which bring it back to the floor of a curved valley.

    Args:
        residuals: What is to be made small.
        starts: (start, dimension).
        scales: How far each coordinate may plausibly move. The damping is in these units.
        steps: For differences in each coordinate.
        iterations: The most for any start.
        tolerance: A start is finished when it has twice gained less than this.
        aims: (start, residual): values to bring the residuals to, in place of zeros.
    """
    points, values = starts.copy(), residuals(starts)
    aims = np.zeros_like(values) if aims is None else aims
    values = values - aims
    squares = _summed(values)
    damping, idle = np.maximum(squares / 100, 1.0), np.where(np.isfinite(squares), 0, 2)
    for _ in range(iterations):
        if not len(active := np.flatnonzero(idle < 2)):
            break
        slopes = jacobians(residuals, points[active], steps) * scales[:, None]
        stiffness, axes = np.linalg.eigh(slopes @ slopes.swapaxes(1, 2))
        slopes, dampings = axes.swapaxes(1, 2) @ slopes, damping[active, None] * _DAMPINGS
        compliance = 1 / (np.abs(stiffness)[:, None] + dampings[:, :, None])
        origin, before, here = points[active, None], squares[active], values[active, None]
        move, bend = np.zeros(compliance.shape), np.zeros_like(here)
        damping[active] = np.minimum(dampings[:, -1] * _DAMPINGS[-1], 1e30)
        for _ in range(1 + _CORRECTIONS):
            move = -compliance * ((here + bend) @ slopes.swapaxes(1, 2))
            trials = origin + move @ axes.swapaxes(1, 2) * scales
            found = residuals(trials.reshape(-1, len(scales))).reshape(*move.shape[:2], -1) - aims[active, None]
            bend = np.nan_to_num(found - here - move @ slopes)
            best = np.arange(len(active)), (sums := _summed(found)).argmin(axis=1)
            gained = sums[best] < squares[active]
            for kept, new in ((points, trials), (values, found), (squares, sums), (damping, dampings)):
                kept[active[gained]] = new[best][gained]
        idle[active] = np.where(before - squares[active] < tolerance, idle[active] + 1, 0)
    return Minima(points, squares)


def _summed(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.einsum("...i,...i", values, values), nan=np.inf, posinf=np.inf)
