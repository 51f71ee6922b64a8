"""Starting points: for each of several radius ratios, two plain discs that have the eclipses' depths and widths."""

import itertools

import numpy as np
from scipy.optimize import brentq

from fit.eclipse.coordinates import Coordinates
from fit.eclipse.ephemeris import Ephemeris
from fit.eclipse.priors import LIMB_B, TYPICAL_TEMPERATURE, grey_limb

_RATIOS = 0.25, 0.4, 0.6, 0.8, 1.0, 1.25, 1.7, 2.5, 4.0
_THIRD_LIGHTS = 0.02, 0.3
_UNSEEN = (0.02, 0.5), (0.0, 0.3)  # the surface brightness and e sin ω of a star too dark to show, or out of line
_APART = np.linspace(0, 1, 200)  # of the summed radii


def starts(ephemeris: Ephemeris, wavelengths: np.ndarray) -> Coordinates:
    """For the dips of `ephemeris`, with star 1 behind at the primary. `wavelengths` are the bands' means."""
    first, second = ephemeris.primary, ephemeris.secondary
    ratio, third_light = np.array(list(itertools.product(_RATIOS, _THIRD_LIGHTS))).T
    if second:
        spacing, brightness = _spacing((second.time - first.time) / ephemeris.period % 1), second.depth / first.depth
        esinw = np.clip((second.duration - first.duration) / (second.duration + first.duration), -0.6, 0.6)
    else:
        spacing, (brightness, esinw), third_light = 0.0, np.tile(_UNSEEN, len(_RATIOS)), 0 * ratio + _THIRD_LIGHTS[0]
    hidden = first.depth * (1 + brightness * ratio**2) / (1 - third_light)
    apart = np.array([np.interp(-share, -_overlap(k), _APART) for share, k in zip(hidden, ratio, strict=True)])
    apart = np.clip(apart, 0.1, 0.95)
    e_squared = esinw**2 + spacing**2 * (1 - esinw**2) / (1 + spacing**2)
    chord = np.sin(min(np.pi * first.duration / ephemeris.period, 0.7)) * (1 + esinw) / np.sqrt(1 - e_squared)
    limb = np.asarray(grey_limb(TYPICAL_TEMPERATURE, wavelengths[:, None]))
    return Coordinates(
        *(np.asarray(value) for value in (ephemeris.period, first.time, spacing, esinw)),
        ln_sum=np.log(np.minimum(chord / np.sqrt(1 - apart**2), 0.55 * (1 - np.sqrt(e_squared)))),
        ln_ratio=np.log(ratio),
        impact=apart * (1 + esinw) / (1 - e_squared),
        ln_brightness=np.log(brightness),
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


def _overlap(k: float) -> np.ndarray:
    """The share of a disc of radius 1 that one of radius `k` hides, at each of the distances `_APART`."""
    b = np.maximum(_APART * (1 + k), 1e-9)
    back, front = (np.arccos(np.clip((b * b + r * r - s * s) / (2 * b * r), -1, 1)) for r, s in ((1, k), (k, 1)))
    return (back - np.sin(2 * back) / 2 + k * k * (front - np.sin(2 * front) / 2)) / np.pi
