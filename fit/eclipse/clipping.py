"""Flares and wild points, which no Gaussian process describes."""

import numpy as np
from scipy import ndimage

from fit.eclipse.series import Series
from fit.stats.scatter import robust_sd

_WILD = 5.0  # standard deviations
_FLARE, _TAIL = (4.0, 2.5), 0.7  # of two points in a row; and of the mean of five, for as long as it lasts
_WINDOW = 0.3  # days: longer than most flares
_FEWEST = 15  # points in a window


def sound_points(
    series: Series, residual: np.ndarray, scatter: np.ndarray, eclipsed: np.ndarray, duration: float
) -> np.ndarray:
    """Which points of `series` to fit, by their `residual` and `scatter`.

    Those that are `eclipsed` are judged among themselves, and within a part of the eclipse's `duration`, so that
    a poor model is not hidden by clipping.
    """
    sound = np.ones(len(series), bool)
    for _ in range(2):  # a flare raises the running median
        brief, usual = (
            _running_median(series, residual, sound, days) for days in (min(duration / 4, _WINDOW), _WINDOW)
        )
        scores = (residual - np.where(eclipsed, brief, usual)) / scatter
        outside = max(robust_sd(scores[~eclipsed]), 1.0)
        inside = max(float(np.percentile(np.abs(scores[eclipsed]), 90)) / 1.645, outside) if eclipsed.any() else 1.0
        scores /= np.where(eclipsed, inside, outside)
        close = np.diff(series.time) < 0.03
        rising = np.r_[(scores[:-1] > _FLARE[0]) & (scores[1:] > _FLARE[1]) & close, False]
        glowing = ndimage.label((ndimage.uniform_filter1d(scores, 5) > _TAIL) & np.r_[close, False] | rising)[0]
        sound = ~np.isin(glowing, glowing[rising]) & (np.abs(scores) < _WILD)
    return sound


def _running_median(series: Series, residual: np.ndarray, sound: np.ndarray, window: float) -> np.ndarray:
    trend = np.zeros(len(series))
    for stretch in series.stretches():
        time, kept = series.time[stretch], sound[stretch]
        if kept.sum() >= 5:
            size = int(np.clip(window / (np.median(np.diff(time)) + 1e-9), _FEWEST, 500)) | 1
            medians = ndimage.median_filter(residual[stretch][kept], min(size, kept.sum()), mode="mirror")
            trend[stretch] = np.interp(time, time[kept], medians)
    return trend
