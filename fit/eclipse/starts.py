"""Starting points: pairs of plain discs, of many radius ratios and orbits, that have the eclipses' depths and width."""

import itertools

import numpy as np
from scipy.optimize import brentq

from fit.eclipse.coordinates import Coordinates
from fit.eclipse.ephemeris import Ephemeris
from fit.eclipse.priors import LIMB_B, TYPICAL_TEMPERATURE, grey_limb

_RATIOS = 0.25, 0.4, 0.65, 1.0, 1.5, 2.5, 4.0
# The eclipses' durations give e sin ω only if they are central. A shallow one may be dark, or far out of line.
_ESINW = -0.2, 0.0, 0.1, 0.25, 0.45
_THIRD_LIGHT, _MUCH_THIRD_LIGHT = 0.02, 0.3
_UNSEEN = 0.01  # the depth of an eclipse that is not seen, over the other's
_APART = np.linspace(0.1, 0.97, 120)  # at the primary eclipse, in summed radii


def starts(ephemeris: Ephemeris, wavelengths: np.ndarray) -> Coordinates:
    """For the dips of `ephemeris`, with star 1 behind at the primary. `wavelengths` are the bands' means."""
    first, second = ephemeris.primary, ephemeris.secondary
    spacing = _spacing((second.time - first.time) / ephemeris.period % 1) if second else 0.0
    central = (
        np.clip((second.duration - first.duration) / (second.duration + first.duration), -0.6, 0.6) if second else 0
    )
    orbits = [(central, _THIRD_LIGHT), (central, _MUCH_THIRD_LIGHT), *((esinw, _THIRD_LIGHT) for esinw in _ESINW)]
    ratio, esinw, third_light = np.array([(k, *orbit) for k, orbit in itertools.product(_RATIOS, orbits)]).T[:, :, None]

    # Each eclipse's depth gives one star's share of the light, and the two shares must add up.
    hidden = _overlap(_APART, ratio), _overlap(_APART * (1 + esinw) / (1 - esinw), 1 / ratio)
    shares = first.depth / hidden[0], (second.depth if second else _UNSEEN * first.depth) / np.maximum(hidden[1], 1e-9)
    if second is None:
        shares = shares[0], np.minimum(shares[1], 0.5 * ratio**2 * shares[0])
    best = np.abs(np.log((shares[0] + shares[1]) / (1 - third_light))).argmin(axis=1)
    light_ratio, apart = (shares[1] / shares[0])[np.arange(len(best)), best], _APART[best]
    ratio, esinw, third_light = ratio[:, 0], esinw[:, 0], third_light[:, 0]

    e_squared = np.minimum(esinw**2 + spacing**2 * (1 - esinw**2) / (1 + spacing**2), 0.7)
    chord = np.sin(min(np.pi * first.duration / ephemeris.period, 0.7)) * (1 + esinw) / np.sqrt(1 - e_squared)
    limb = np.asarray(grey_limb(TYPICAL_TEMPERATURE, wavelengths[:, None]))
    return Coordinates(
        period=np.asarray(ephemeris.period),
        t0=np.asarray(first.time),
        spacing=np.asarray(spacing),
        esinw=esinw,
        ln_sum=np.log(np.minimum(chord / np.sqrt(1 - apart**2), 0.55 * (1 - np.sqrt(e_squared)))),
        ln_ratio=np.log(ratio),
        impact=apart * (1 + esinw) / (1 - e_squared),
        ln_brightness=np.clip(np.log(light_ratio / ratio**2), -4, 3),
        warmth=np.asarray(-0.5),
        ln_q=np.log(ratio) / 2,
        dilution=-np.log1p(-third_light),
        halfway1=limb,
        limb1_b=np.asarray(LIMB_B),
        halfway2=limb,
        limb2_b=np.asarray(LIMB_B),
    )


def _spacing(phase: float) -> float:
    """e cos ω / √(1 − e²), if the second conjunction comes at this `phase` after the first (Kopal's relation)."""
    angle = brentq(lambda x: x - np.sin(x) - 2 * np.pi * float(np.clip(phase, 0.03, 0.97)), 0, 2 * np.pi)
    return float(np.tan((angle - np.pi) / 2))


def _overlap(apart: np.ndarray, k: np.ndarray) -> np.ndarray:
    """The share of a disc of radius 1 that one of radius `k` hides, if they are so many summed radii `apart`."""
    b = apart * (1 + k)
    back, front = (np.arccos(np.clip((b * b + r * r - s * s) / (2 * b * r), -1, 1)) for r, s in ((1, k), (k, 1)))
    return (back - np.sin(2 * back) / 2 + k * k * (front - np.sin(2 * front) / 2)) / np.pi
