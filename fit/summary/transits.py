"""What a transit adds to an orbit: an inclination and a radius, and so a true mass and a density."""

from collections.abc import Sequence

import numpy as np

from fit.model.star_priors import Planet


def transit_draws(planets: Sequence[Planet], places: np.ndarray) -> dict[str, np.ndarray]:
    """incl_deg and radius_rearth, if any of `planets` has them, and NaN for those that do not.

    `places` (draw, planet) says which of `planets` each orbit is, since every draw lists them by its own periods.
    """
    draws = {}
    for stream, name in enumerate(("incl_deg", "radius_rearth"), 1):
        priors = [getattr(planet, name) for planet in planets]
        if any(priors):
            # Fixed seeds keep the result a function of the draws. The star's mass has stream 0.
            uniform = np.random.default_rng(stream).random((len(planets), len(places)))
            each = [prior.quantile(row) if prior else row * np.nan for prior, row in zip(priors, uniform, strict=True)]
            draws[name] = np.take_along_axis(np.transpose(each), places, axis=1)
    return draws
