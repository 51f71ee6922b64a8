"""Growing a mixture proposal into the parts of the posterior that it covers too thinly."""

from dataclasses import replace

import numpy as np

from fit.stats.mixture import Mixture

_FLAT_SHARE = 0.1  # of proposals are spread evenly, so that no mode is forgotten
_MOST_POINTS = 8192
_BIRTHS, _MOST_COMPONENTS = 5, 32
_HEAVY_LOG_WEIGHT = 4.0


def flattened(modes: Mixture) -> Mixture:
    """`modes` with a share of the weight spread evenly over the components, so that none is forgotten."""
    return replace(modes, weights=(1 - _FLAT_SHARE) * modes.weights + _FLAT_SHARE / len(modes))


def refitted(modes: Mixture, points: np.ndarray, values: np.ndarray, rng: np.random.Generator) -> Mixture:
    """`modes` fitted to `points` (..., dimension), with new components where it covers them too thinly.

    `values` (...) are the target's log densities there. `rng` thins the points and places the new components.
    """
    rows = rng.permutation(values.size)[:_MOST_POINTS]
    points, values = points.reshape(values.size, points.shape[-1])[rows], values.ravel()[rows]
    worth = len(points) / 3
    if worth < points.shape[1] ** 2 / 2:  # too few to improve on the covariances
        return modes
    modes = modes.refit(points, np.ones(len(points)), worth)
    for _ in range(min(_BIRTHS, _MOST_COMPONENTS - len(modes))):
        heavy = np.flatnonzero(_relative_log_weights(modes, points, values) > _HEAVY_LOG_WEIGHT)
        if len(heavy) < 8:
            break
        seed = points[rng.choice(heavy, 1)]
        root = 0.7 * modes.roots[modes.log_parts(seed).argmax(axis=0)]
        modes = Mixture(np.r_[0.98 * modes.weights, 0.02], np.r_[modes.means, seed], np.r_[modes.roots, root])
    for _ in range(3):
        # A proposal that is too thin somewhere costs more than one that is too thick.
        modes = modes.refit(
            points, np.exp(np.clip(_relative_log_weights(modes, points, values), -2, _HEAVY_LOG_WEIGHT) / 2), worth
        )
    return flattened(modes)


def _relative_log_weights(modes: Mixture, points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The log importance weight of each point, relative to a typical point's."""
    log_weights = values - modes.log_density(points)
    return log_weights - np.median(log_weights)
