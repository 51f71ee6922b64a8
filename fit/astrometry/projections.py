"""Both kinds of astrometry as one: each row measures a position along one direction on the sky."""

from typing import NamedTuple

import numpy as np

from fit.spec.astrometry import Astrometry, GaiaAstrometry, RelativeAstrometry
from fit.stats.scatter import MAD_TO_SD

YEAR = 365.25
GAIA_EPOCH = 2_457_936.875  # J2017.5, to which the fourth release refers its positions
STAR_TERMS = ("ra_offset", "dec_offset", "pmra", "pmdec", "parallax", "accel_ra", "accel_dec")
_WILD = 4.5  # errors: a CCD so far from the others of its transit is left out
_FEWEST_SPARE = 20  # CCDs beyond one a transit, for their scatter to be measured


class Projections(NamedTuple):
    """Each array is (row,), by time: one row for each of Gaia's transits, and two for each image."""

    time: np.ndarray
    position: np.ndarray  # east · Δα cos δ + north · Δδ, in mas
    variance: np.ndarray
    east: np.ndarray
    north: np.ndarray
    parallax_factor: np.ndarray
    epoch: float  # at which the star's position and proper motion hold

    @classmethod
    def of(cls, astrometry: Astrometry) -> "Projections":
        """The rows that a fit sees of `astrometry`."""
        if isinstance(astrometry, GaiaAstrometry):
            return _transits(astrometry)
        assert isinstance(astrometry, RelativeAstrometry)
        return _principal_axes(astrometry)

    def star_basis(self) -> np.ndarray:
        """(row, term): what each of STAR_TERMS adds to Gaia's positions."""
        years = (self.time - self.epoch) / YEAR
        place, motion, acceleration = ([self.east * by, self.north * by] for by in (1, years, years**2 / 2))
        return np.column_stack([*place, *motion, self.parallax_factor, *acceleration])


def _principal_axes(images: RelativeAstrometry) -> Projections:
    """Along the axes of its error ellipse, an image's two errors are independent."""
    shared = images.correlation * images.ra_error * images.dec_error
    covariance = np.array([[images.ra_error**2, shared], [shared, images.dec_error**2]]).transpose(2, 0, 1)
    variance, axes = np.linalg.eigh(covariance)
    east, north, time = axes[:, 0].ravel(), axes[:, 1].ravel(), images.time.repeat(2)
    position = east * images.ra.repeat(2) + north * images.dec.repeat(2)
    return Projections(time, position, variance.ravel(), east, north, 0 * time, float(np.median(time)))


def _transits(ccds: GaiaAstrometry) -> Projections:
    """Nothing moves within a transit, so its CCDs measure their own scatter, and their mean holds all the rest."""
    transit, position, variance = ccds.transit, ccds.position, ccds.error**2
    sizes = np.bincount(transit)
    ordered, starts = position[np.lexsort((position, transit))], np.cumsum(sizes) - sizes
    deviation = position - ((ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2)[transit]
    judged = (sizes[transit] > 2) & (deviation != 0)
    spread = max(MAD_TO_SD * np.median(np.abs(deviation / ccds.error)[judged]), 1.0) if judged.any() else 1.0
    # Where a whole transit disagrees with itself, its two middle CCDs stay, and the fit may discount it.
    nearest = np.minimum.reduceat(np.abs(deviation), starts)[transit]
    typical = np.median(variance) / sizes[transit]  # of the median itself
    kept = (deviation**2 < (_WILD * spread) ** 2 * (variance + typical)) | (np.abs(deviation) <= nearest * (1 + 1e-9))
    weights = kept / (variance + _excess_variance(transit[kept], position[kept], variance[kept]))
    total = np.bincount(transit, weights)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(transit, weights * values) / total

    angle, first = np.radians(ccds.scan_angle), ccds.time[0]
    directions = mean(np.sin(angle)), mean(np.cos(angle)), mean(ccds.parallax_factor)
    epoch = float(np.median(ccds.time)) if ccds.time_zero is None else GAIA_EPOCH - ccds.time_zero
    return Projections(mean(ccds.time - first) + first, mean(position), 1 / total, *directions, epoch)


def _excess_variance(transit: np.ndarray, position: np.ndarray, variance: np.ndarray) -> float:
    """What each CCD needs besides its stated `variance`, for χ² within the transits to equal its expectation."""
    spare = len(transit) - (transit[-1] + 1)

    def too_scattered(excess: float) -> bool:
        weights = 1 / (variance + excess)
        means = np.bincount(transit, weights * position) / np.bincount(transit, weights)
        return bool(weights @ (position - means[transit]) ** 2 > spare)

    if spare < _FEWEST_SPARE or not too_scattered(0.0):
        return 0.0
    low, high = 1e-4 * variance.min(), 1e8 * variance.max()
    for _ in range(14):
        middle = float(np.sqrt(low * high))
        low, high = (middle, high) if too_scattered(middle) else (low, middle)
    return float(high)
