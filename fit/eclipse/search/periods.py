"""Periods that are worth a fold: from sums of harmonics, and from the times of single dips."""

import itertools

import numpy as np
from scipy import fft
from scipy.ndimage import maximum_filter1d

from fit.eclipse.search.curve import Curve
from fit.stats.scatter import robust_sd

LARGEST_GRID = 2**20
OVERSAMPLING = 3
HARMONICS = (2, 4, 8, 16, 32)
PEAKS = 6  # for each number of harmonics
DIP_CONTRAST = 5.0
MOST_DIPS = 6
MOST_CYCLES = 150  # between two dips


def spectrum(time: np.ndarray, values: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray, float]:
    """The power of `values` at `time`s rounded to `step`; its running median; and the step in frequency."""
    span = float(np.ptp(time))
    step = max(step, span / LARGEST_GRID)
    size = fft.next_fast_len(OVERSAMPLING * int(span / step + 64), real=True)
    grid = np.bincount(np.rint((time - time.min()) / step).astype(int), values)
    power = np.abs(fft.rfft(grid.astype(np.float32), size)) ** 2
    # A block must be wider than a line, and a line's width is set by the time watched and not by the span.
    least = int(12 * size / np.count_nonzero(grid).clip(1)) if np.median(np.diff(time)) < 2 * step else 100
    edges = [0]
    while edges[-1] < len(power):
        edges.append(edges[-1] + max(least, 30, edges[-1] // 4))
    blocks = [power[start : stop : 1 + (stop - start) // 1000] for start, stop in itertools.pairwise(edges)]
    centres = np.convolve(edges, [0.5, 0.5], "valid")
    floor = np.interp(np.arange(len(power)), centres, [np.median(block) for block in blocks])
    return power, np.maximum(floor, 1e-30).astype(np.float32), 1 / (size * step)


def from_harmonics(curve: Curve, residual: np.ndarray, step: float, shortest: float, longest: float) -> list[float]:
    """The periods from `shortest` to `longest` whose harmonics hold most of a `curve`'s `residual`, at this `step`."""
    power, floor, resolution = spectrum(curve.time, residual * np.median(curve.variance) / curve.variance, step)
    power /= floor
    total, index, periods = power.copy(), np.arange(len(power), dtype=np.int32), []
    for count in HARMONICS:  # `total` is indexed by the highest harmonic, so each sum builds on the last
        for harmonic in range(1, count, 2):
            total += power.take((index * harmonic + count // 2) // count)
        low = max(int(count / min(longest, curve.span / 2) / resolution), 1)
        part = total[low : int(count / shortest / resolution) + 2]
        if len(part):
            peaks = np.flatnonzero(part == maximum_filter1d(part, 2 * count + 1))
            periods += list(count / resolution / (low + peaks[np.argsort(-part[peaks])[:PEAKS]]))
    return periods


def from_dips(curve: Curve, residual: np.ndarray, width: float, shortest: float) -> list[float]:
    """Whole fractions, down to `shortest`, of the times between a `curve`'s clearest dips of `width` in `residual`."""
    order = np.argsort(curve.time)
    time, weight = curve.time[order], 1 / curve.variance[order]
    loss = -residual[order] * weight
    start, stop = np.searchsorted(time, time - width / 2), np.searchsorted(time, time + width / 2)
    losses, weights = np.r_[0, np.cumsum(loss)], np.r_[0, np.cumsum(weight)]
    contrast = (losses[stop] - losses[start]) / np.sqrt(np.maximum(weights[stop] - weights[start], weight))
    least = DIP_CONTRAST * robust_sd(contrast)
    times: list[float] = []
    while len(times) < MOST_DIPS and contrast.max() > least:
        peak = np.argmax(contrast)
        least = max(least, contrast[peak] / 10)
        near = np.abs(time - time[peak]) < 1.5 * width
        times.append(np.average(time[near], weights=np.maximum(loss[near], 0) ** 2 + 1e-30))
        contrast[near] = 0
    periods: list[float] = []
    for early, late in itertools.combinations(sorted(times), 2):
        # A short period that puts eclipses in every stretch of data is for the harmonics to find.
        cycles = np.arange(1, MOST_CYCLES + 1)
        trials = ((late - early) / cycles)[: int((late - early) / max(shortest, 3 * width))]
        periods += [period for period in trials if not _missed(time, loss / weight, early, period)]
    return periods


def _missed(time: np.ndarray, loss: np.ndarray, epoch: float, period: float) -> bool:
    """Whether the light is undimmed at many of the times when the dip at `epoch` should recur."""
    due = epoch + period * np.arange(np.ceil((time[0] - epoch) / period), (time[-1] - epoch) / period)
    after = np.searchsorted(time, np.r_[epoch, due]).clip(1, len(time) - 1)
    losses = np.maximum(loss[after - 1], loss[after])
    watched = time[after] - time[after - 1] < 4 * (time[after[0]] - time[after[0] - 1])
    return bool(np.sum(watched & (losses < losses[0] / 5)) > np.sum(watched) / 4)
