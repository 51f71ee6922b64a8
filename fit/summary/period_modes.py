"""Which draws share their periods."""

import numpy as np

_CELLS_A_CYCLE = 12
_BELL = np.exp(-0.5 * np.arange(-4, 5) ** 2)
_VALLEY = 0.2  # of the lower peak: shallower dips do not part two modes


def period_probabilities(cycles: np.ndarray, mode: np.ndarray) -> np.ndarray:
    """For each planet of the leading `mode`, the share of all `cycles` that have its period, in any place."""
    shares = []
    for column in cycles.T:
        peaks = _peak_labels(column)
        own = column[peaks == peaks[mode.argmin()]]
        shares.append(((cycles >= own.min()) & (cycles <= own.max())).any(axis=1).mean())
    return np.array(shares)


def period_modes(cycles: np.ndarray) -> np.ndarray:
    """A label for each draw (draw, planet) of `cycles` a baseline: 0 for the most probable set of periods."""
    labels = np.zeros(len(cycles), dtype=np.int64)
    for column in cycles.T:
        peaks = _peak_labels(column)
        labels = np.unique(labels * (peaks.max() + 1) + peaks, return_inverse=True)[1]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels].astype(np.int32)


def _peak_labels(cycles: np.ndarray) -> np.ndarray:
    position = np.where(cycles > 1, cycles, 1 + 0.3 * np.log(cycles))
    occupied, index, counts = np.unique(np.floor(position * _CELLS_A_CYCLE), return_inverse=True, return_counts=True)
    # Long empty stretches are shortened, so that the histogram stays small.
    cells = np.concatenate([[1], 1 + np.cumsum(np.minimum(np.diff(occupied), 12))]).astype(int)
    density = np.convolve(np.bincount(cells, counts, cells[-1] + 2), _BELL)[4:-4]
    tops = np.flatnonzero((density[1:-1] > density[:-2]) & (density[1:-1] >= density[2:])) + 1
    if len(tops) == 1:
        return np.zeros(len(cycles), dtype=int)
    # A haze of periods has a thousand tops, so the loop is over plain numbers.
    floors = np.minimum.reduceat(density, tops)[:-1].tolist()
    (summit, *heights), gaps, lowest, deepest = density[tops].tolist(), [], np.inf, 0
    for gap, (floor, height) in enumerate(zip(floors, heights, strict=True)):
        if floor < lowest:
            lowest, deepest = floor, gap
        if parted := lowest < _VALLEY * min(summit, height):
            gaps.append(deepest)
        if parted or height > summit:
            summit, lowest = height, np.inf
    between = np.repeat(floors, np.diff(tops)) == density[tops[0] : tops[-1]]
    bottoms = tops[0] + np.flatnonzero(between)
    cuts = bottoms[np.searchsorted(bottoms, tops[np.array(gaps, dtype=int)])]
    return np.searchsorted(cuts, cells)[index]
