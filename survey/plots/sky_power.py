"""The periodogram of Gaia's positions. This loads without Matplotlib."""

import numpy as np

from fit import StarFit
from fit.astrometry import paths
from fit.astrometry.projections import Projections
from survey.plots.sky_draws import listed_transits, seen_orbits, transit_scatter

_SHORTEST = 5.0  # days, unless the fit has a shorter period
_OVERSAMPLING = 6
_MOST_FREQUENCIES = 20_000


def gaia_powers(fit: StarFit) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Falling periods; and at each, the power of the "positions" and, if there is an orbit, of the "residuals"."""
    scans, seen = paths.scan_fit(fit), seen_orbits(fit)
    transits, baseline = scans.transits, np.ptp(scans.transits.time)
    found = np.array([fit.tables["planets"][n]["period"] for n in seen], dtype=float)
    others = np.array([row["period"] for row in fit.tables.get("modes", []) if row["mode"]], dtype=float)
    shortest, longest = min([_SHORTEST, *0.8 * found, *0.8 * others]), max([3 * baseline, *1.5 * found])
    even = np.linspace(1 / longest, 1 / shortest, min(int(_OVERSAMPLING * baseline / shortest), _MOST_FREQUENCIES))
    frequency = np.union1d(even, np.geomspace(even[0], even[-1], 400))
    series = {"positions": transits.position} | ({"residuals": scans.residual} if seen else {})
    weight = ~listed_transits(fit, transits) / transit_scatter(fit, transits)
    return 1 / frequency, {name: circular_power(transits, values, weight, frequency) for name, values in series.items()}


def circular_power(transits: Projections, values: np.ndarray, weight: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """The share of a single star's χ² that a circular orbit of each `frequency` removes. `weight` is 1/σ."""
    star = np.linalg.qr(transits.star_basis()[:, :5] * weight[:, None])[0]
    angle = 2 * np.pi * np.outer(frequency, transits.time - transits.epoch)
    waves = np.stack(
        [wave(angle) * weight * side for wave in (np.cos, np.sin) for side in (transits.east, transits.north)], 1
    )
    waves, rest = (each - each @ star @ star.T for each in (waves, values * weight))
    overlap = waves @ rest
    solved = np.linalg.pinv(waves @ waves.swapaxes(1, 2), hermitian=True) @ overlap[..., None]
    return np.sum(overlap * solved[..., 0], axis=1) / (rest @ rest)
