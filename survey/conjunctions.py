"""When in its orbit a binary can be eclipsed. ω is star 1's, in radians."""

import math

import numpy as np

_REACH = 1.15  # of the summed radii: tides make an eclipse longer than that of two spheres


def phase_at(angle: float | np.ndarray, e: float, omega: float) -> np.ndarray:
    """The turns from periastron at which f + ω is `angle`. Star 1 is behind at π/2."""
    half = (angle - omega) / 2
    eccentric = 2 * np.arctan2(math.sqrt(1 - e) * np.sin(half), math.sqrt(1 + e) * np.cos(half))
    return (eccentric - e * np.sin(eccentric)) / (2 * math.pi) % 1


def eclipse_windows(e: float, omega: float, r_sum: float) -> np.ndarray:
    """(star behind, start and end): turns from periastron that enclose each eclipse. The end may exceed 1."""
    windows = []
    for conjunction in (math.pi / 2, -math.pi / 2):
        angle = conjunction + np.linspace(-1.4, 1.4, 1401)
        separation = (1 - e**2) / (1 + e * np.cos(angle - omega))
        # As if seen edge on, so that a star that is never eclipsed has a window too.
        near = angle[separation * np.abs(np.cos(angle)) < _REACH * r_sum + 0.004]
        start, end = phase_at(near[[0, -1]], e, omega)
        windows.append((start, start + (end - start) % 1))
    return np.array(windows)
