"""The floating-mean Lomb–Scargle periodogram (Zechmeister & Kürster 2009) and its false-alarm level (Baluev 2008).

Astropy has both, and the tests compare with it. For 100 epochs at 24,000 frequencies its fast method takes 57 ms, and
this 6 ms; importing it takes 0.4 s more.
"""

import math

import numpy as np
from numpy.typing import DTypeLike

from fit import native

_EPOCHS_AT_ONCE = 1024


def explained_by_sines(
    time: np.ndarray,
    pulls: np.ndarray,
    shares: np.ndarray,
    starts: np.ndarray,
    steps: np.ndarray,
    ridge: float = 0.0,
    dtype: DTypeLike = float,
) -> np.ndarray:
    """(row, start × step): the weighted variance that a sine and a constant explain, at each frequency start + step.

    A wave at such a frequency is the product of two waves, so the sums over epochs are matrix products.

    Args:
        time: (epoch,)
        pulls: (row, epoch): each series times its weights, summing to zero.
        shares: (epoch,): the weights, summing to one.
        starts: Frequencies.
        steps: What is added to each of them.
        ridge: Keeps the amplitude finite where the cadence cannot see a frequency.
        dtype: The precision of the sums.
    """
    kind = np.result_type(dtype, np.complex64)
    sums = np.zeros((len(pulls) + 2, len(starts), len(steps)), kind)
    for first in range(0, len(time), _EPOCHS_AT_ONCE):
        part = slice(first, first + _EPOCHS_AT_ONCE)
        coarse, fine = (np.exp(2j * np.pi * np.outer(each, time[part])).astype(kind) for each in (starts, steps))
        sums[0] += (shares[part].astype(dtype) * coarse**2) @ (fine**2).T
        for total, values in zip(sums[1:], [shares, *pulls], strict=True):
            total += (values[part].astype(dtype) * coarse) @ fine.T
    (doubled, mean), projected = np.split(sums.reshape(len(sums), -1), [2])
    spread, skew = 1 + ridge - abs(mean) ** 2, doubled - mean**2
    return 2 * (spread * abs(projected) ** 2 - (skew.conj() * projected**2).real) / (spread**2 - abs(skew) ** 2)


def explained_on_a_grid(
    time: np.ndarray, pulls: np.ndarray, shares: np.ndarray, frequency: np.ndarray, ridge: float
) -> np.ndarray:
    """`explained_by_sines` in single precision, for one row of `pulls`, at each evenly spaced `frequency`.

    `time`, `shares` and `ridge` are as there.
    """
    start, count = frequency[0], len(frequency)
    step, inner = (frequency[-1] - start) / (count - 1), math.isqrt(count) + 1
    if library := native.library():
        return library.explained_by_sines(time, pulls, shares, start, step, count, ridge)
    grid = start + step * inner * np.arange(inner), step * np.arange(inner)
    return explained_by_sines(time, pulls[None], shares, *grid, ridge, np.float32)[0, :count].astype(float)


def sine_power(
    time: np.ndarray, series: np.ndarray, weights: np.ndarray, starts: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """The share of variance that a sine explains in each row of `series`, at `time` and with these `weights`.

    `starts`, `steps` and the result are as for `explained_by_sines`.
    """
    shares = weights / weights.sum()
    series = series - (series @ shares)[:, None]
    with np.errstate(all="ignore"):  # a frequency that the cadence cannot see, or a constant series
        power = explained_by_sines(time, shares * series, shares, starts, steps) / (series**2 @ shares)[:, None]
    return np.nan_to_num(power, posinf=0).clip(0, 1)


def false_alarm_level(time: np.ndarray, weights: np.ndarray, highest_frequency: float, probability: float) -> float:
    """The power that white noise exceeds somewhere below `highest_frequency`, with this `probability`.

    It needs five epochs of `time` and their `weights`.
    """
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
