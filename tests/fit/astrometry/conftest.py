"""Made-up positions, from the textbook's Thiele–Innes constants and a Kepler solver of their own."""

from types import SimpleNamespace

import numpy as np
import pytest

from fit import GaiaAstrometry, RelativeAstrometry

EPOCH = 2_457_936.875


def place(time, period, tp, e, omega, incl, node, axis):
    """The star's offsets east and north."""
    mean = 2 * np.pi * ((time - tp) / period % 1)
    anomaly = np.pi + 0 * mean
    for _ in range(12):
        anomaly = anomaly - (anomaly - e * np.sin(anomaly) - mean) / (1 - e * np.cos(anomaly))
    x, y = np.cos(anomaly) - e, np.sqrt(1 - e**2) * np.sin(anomaly)
    cos_w, sin_w, cos_n, sin_n, cos_i = np.cos(omega), np.sin(omega), np.cos(node), np.sin(node), np.cos(incl)
    a, b = cos_w * cos_n - sin_w * sin_n * cos_i, cos_w * sin_n + sin_w * cos_n * cos_i
    f, g = -sin_w * cos_n - cos_w * sin_n * cos_i, -sin_w * sin_n + cos_w * cos_n * cos_i
    return axis * (b * x + g * y), axis * (a * x + f * y)


def scans(*orbits, acceleration=(0, 0), jitter=0.03, wild=(), seed=0, transits=60):
    """Of a star with a parallax of 20 mas. Each transit has four CCDs, and a mean with an error of 0.05 mas."""
    rng = np.random.default_rng(seed)
    middle, angle = EPOCH + np.sort(rng.uniform(-1000, 1000, transits)), rng.uniform(-180, 180, transits)
    shared = rng.normal(0, jitter, transits) + 2.0 * np.isin(np.arange(transits), wild)
    time, angle = (middle[:, None] + np.arange(4) * 6e-5).ravel(), angle.repeat(4)
    years, sin, cos = (time - EPOCH) / 365.25, np.sin(np.radians(angle)), np.cos(np.radians(angle))
    factor = 0.7 * np.sin(2 * np.pi * years) * sin + 0.5 * np.cos(2 * np.pi * years) * cos
    east, north = 1 + 30 * years + acceleration[0] * years**2 / 2, -2 - 12 * years + acceleration[1] * years**2 / 2
    for orbit in orbits:
        east, north = np.add((east, north), place(time, *orbit))
    along = east * sin + north * cos + 20 * factor + shared.repeat(4) + rng.normal(0, 0.1, len(time))
    return GaiaAstrometry(time, along, 0.1, angle, factor)


def images(orbit, time, error, seed=0):
    offsets = np.random.default_rng(seed).normal(-np.array(place(time, *orbit)), error)
    return RelativeAstrometry(time, *offsets, error, error)


@pytest.fixture(scope="session")
def sky():
    return SimpleNamespace(place=place, scans=scans, images=images, epoch=EPOCH)
