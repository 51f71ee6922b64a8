"""Damped Newton ascent from many starts at once, with curvature from differences of the gradient."""

from typing import NamedTuple

import numpy as np

from fit import native
from fit.runtime.target import Target

_STEP_LENGTHS = np.array([1.0, 0.4, 0.1, 0.015])
_SETTLED = 0.02  # the gain in log density that ends an ascent


class Peaks(NamedTuple):
    """Distinct local maxima, by falling Laplace evidence."""

    points: np.ndarray  # (peak, dimension)
    roots: np.ndarray  # (peak, dimension, dimension): square roots of the covariances
    log_evidence: np.ndarray  # (peak,)


def ascend(target: Target, starts: np.ndarray, reach: np.ndarray, iterations: int, margin: float) -> Peaks:
    """Climbs from every start, and keeps the distinct peaks.

    Args:
        target: The log density to climb.
        starts: (start, dimension). Those where the density is not finite are dropped.
        reach: (dimension,): bounds steps and widths.
        iterations: The most Newton steps. With none the points stay where they are, and only their curvatures are
            measured.
        margin: Peaks this far below the best in log evidence are dropped, as are climbs hopelessly far behind.
    """
    points = starts.copy()
    values, gradients = target.value_and_gradient(points)
    alive = np.isfinite(values)
    active = alive.copy()
    roots = np.tile(np.diag(reach), (len(points), 1, 1))
    whitening = np.tile(np.diag(1 / reach), (len(points), 1, 1))
    spacing = np.tile(1e-4 * reach, (len(points), 1))
    if not iterations and alive.any():
        for _ in range(2):
            roots[alive], whitening[alive], widths = _curvature(
                target, points[alive], gradients[alive], spacing[alive], reach
            )
            spacing[alive] = np.minimum(0.04 * widths, 4e-3 * reach)
    for iteration in range(iterations):
        if not active.any():
            break
        at = np.flatnonzero(active)
        roots[at], whitening[at], widths = _curvature(target, points[at], gradients[at], spacing[at], reach)
        spacing[at] = np.minimum(0.04 * widths, 4e-3 * reach)
        white = np.einsum("kij,ki->kj", roots[at], gradients[at])
        step = np.einsum("kij,kj->ki", roots[at], white)
        step /= np.maximum(np.abs(step / reach).max(axis=1, keepdims=True), 1.0)
        trials = points[at, None] + _STEP_LENGTHS[:, None] * step[:, None]
        trial_values, trial_gradients = target.value_and_gradient(trials.reshape(-1, len(reach)))
        best = trial_values.reshape(len(at), -1).argmax(axis=1) + np.arange(len(at)) * len(_STEP_LENGTHS)
        gain = trial_values[best] - values[at]
        moved, best = at[gain > 0], best[gain > 0]
        points[moved] = trials.reshape(-1, len(reach))[best]
        values[moved], gradients[moved] = trial_values[best], trial_gradients[best]
        active[at] = gain > _SETTLED
        if iteration >= 2:
            alive[at] &= values[at] + 10 * np.maximum(gain, 0) > values.max() - margin - 6
            alive &= ~_repeats(points, values, whitening, alive)
            active &= alive

    log_evidence = values + np.log(np.einsum("kii->ki", roots)).sum(axis=1) + 0.5 * len(reach) * np.log(2 * np.pi)
    alive &= np.isfinite(log_evidence)
    alive &= ~_repeats(points, values, whitening, alive)
    alive &= log_evidence > log_evidence[alive].max(initial=-np.inf) - margin
    order = np.flatnonzero(alive)[np.argsort(-log_evidence[alive])]
    return Peaks(points[order], roots[order], log_evidence[order])


def _curvature(
    target: Target, points: np.ndarray, gradients: np.ndarray, spacing: np.ndarray, reach: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Triangular roots of the inverse curvatures, made positive; their transposed inverses; the conditional widths."""
    count, size = points.shape
    nudged = points[:, None] + spacing[:, :, None] * np.eye(size)
    changed = target.value_and_gradient(nudged.reshape(-1, size))[1].reshape(count, size, size)
    hessian = (gradients[:, None] - changed) / spacing[:, :, None]
    widths = (np.abs(np.einsum("kii->ki", hessian)) + reach**-2) ** -0.5
    scaled = 0.5 * (hessian + hessian.transpose(0, 2, 1)) * widths[:, :, None] * widths[:, None]
    factor, inverse = positive_factors(scaled, 0.5 * (widths / reach) ** 2)
    return widths[:, :, None] * inverse.transpose(0, 2, 1), factor / widths[:, :, None], widths


def positive_factors(scaled: np.ndarray, ridge: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each matrix in `scaled`, with eigenvalues made positive and `ridge` added: Cholesky's factor, inverted too."""
    if library := native.library():
        return tuple(library.positive_factors(scaled, ridge))
    eigenvalues, vectors = np.linalg.eigh(scaled)
    precision = (vectors * (np.abs(eigenvalues[:, None]) + 1e-12)) @ vectors.transpose(0, 2, 1)
    factor = np.linalg.cholesky(precision + ridge[:, :, None] * np.eye(ridge.shape[1]))
    return factor, np.linalg.inv(factor)


def _repeats(points: np.ndarray, values: np.ndarray, whitening: np.ndarray, alive: np.ndarray) -> np.ndarray:
    """Those within a standard deviation of a higher one."""
    if alive.sum() < 2:
        return np.zeros_like(alive)
    at = np.flatnonzero(alive)[np.argsort(-values[alive], kind="stable")]
    white = (points[at] - points[at, None]) @ whitening[at]
    repeated = np.zeros(len(points), dtype=bool)
    repeated[at] = ((white**2).sum(axis=2) < 1).argmax(axis=0) < np.arange(len(at))
    return repeated
