"""The floating-mean Lomb–Scargle periodogram (Zechmeister & Kürster 2009) and its false-alarm level (Baluev 2008).

Astropy has both, and the tests compare with it, but importing them takes longer than drawing a star's whole page.
"""

import math

import numpy as np

_EPOCHS_AT_ONCE = 1024


def sine_power(
    time: np.ndarray, series: np.ndarray, weights: np.ndarray, starts: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """The share of variance that a sine explains in each row of `series`, at each frequency start + step.

    The result is (row, start × step). A wave at such a frequency is the product of two waves, so the sums over
    epochs are matrix products.
    """
    weights = weights / weights.sum()
    series = series - (series @ weights)[:, None]
    sums = np.zeros((len(series) + 2, len(starts), len(steps)), complex)
    for first in range(0, len(time), _EPOCHS_AT_ONCE):
        part = slice(first, first + _EPOCHS_AT_ONCE)
        coarse, fine = (np.exp(2j * np.pi * np.outer(each, time[part])) for each in (starts, steps))
        sums[0] += (weights[part] * coarse**2) @ (fine**2).T
        for total, values in zip(sums[1:], [1.0, *series[:, part]], strict=True):
            total += (weights[part] * values * coarse) @ fine.T
    doubled, mean, *projections = sums.reshape(len(sums), -1)
    spread, skew, projected = 1 - abs(mean) ** 2, doubled - mean**2, np.array(projections)
    with np.errstate(all="ignore"):  # a frequency that the cadence cannot see, or a constant series
        explained = 2 * (spread * abs(projected) ** 2 - (skew.conj() * projected**2).real)
        power = explained / (spread**2 - abs(skew) ** 2) / (series**2 @ weights)[:, None]
    return np.nan_to_num(power, posinf=0).clip(0, 1)


def false_alarm_level(time: np.ndarray, weights: np.ndarray, highest_frequency: float, probability: float) -> float:
    """The power that white noise exceeds somewhere with this probability. It needs five epochs."""
    count = len(time)
    span = math.sqrt(4 * math.pi * np.cov(time, aweights=weights, bias=True))
    scale = math.sqrt(2 / (count - 1)) * math.exp(math.lgamma((count - 1) / 2) - math.lgamma((count - 2) / 2))
    low, high = 0.0, 1.0
    while high - low > 1e-12:
        power = (low + high) / 2
        peaks = scale * highest_frequency * span * (1 - power) ** ((count - 4) / 2) * math.sqrt((count - 1) * power / 2)
        exceeded = 1 - (1 - (1 - power) ** ((count - 3) / 2)) * math.exp(-peaks)
        low, high = (power, high) if exceeded > probability else (low, power)
    return high
