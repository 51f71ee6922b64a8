"""What the figures of a light curve share."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fit import InputError, Photometry, StarFit
from fit.spec.photometry import UNSTATED_BAND
from survey.plots.style import BLUE, GREEN, GREY, ORANGE, PINK, SKY, literal

PPT = 1e3
RESIDUAL_LABEL = "O − C (ppt)"
_BAND_COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, GREY)  # vermilion is for clipped points
_MOST_POINTS = 40_000  # of one band in one panel: more would only darken it


def photometry_of(fit: StarFit) -> Photometry:
    if not (fit.observations and fit.observations.photometry):
        raise InputError(f"{fit.name} has no light curve")
    return fit.observations.photometry


def by_band(light: Photometry) -> Iterator[tuple[str, np.ndarray, str]]:
    """Each passband's label, its rows and its colour."""
    for number, band in enumerate(light.bands):
        rows = (np.array(light.passbands) == band)[light.sector_index]
        yield "data" if band == UNSTATED_BAND else literal(band, 20), rows, _BAND_COLOURS[number % len(_BAND_COLOURS)]


def draw_fluxes(axes: Axes, light: Photometry, x: np.ndarray, y: np.ndarray, shown: np.ndarray) -> dict[str, Any]:
    """The rows that are `shown`, in a colour for each passband. Returns the legend's keys."""
    keys, size = {}, float(np.clip(150 / math.sqrt(shown.sum() + 1), 1.2, 4))
    for label, own, colour in by_band(light):
        rows = np.flatnonzero(own & shown)
        if len(rows) > _MOST_POINTS:  # at random, since a stride could beat with the period
            rows = np.random.default_rng(0).choice(rows, _MOST_POINTS, replace=False)
        axes.plot(x[rows], y[rows], "o", color=colour, markersize=size, mew=0, alpha=0.6, rasterized=True)
        (keys[label],) = axes.plot([], [], "o", color=colour, markersize=4)
    return keys
