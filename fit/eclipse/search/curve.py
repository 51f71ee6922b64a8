"""A light curve made ready for the search: on one scale, binned, and with its noise measured."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from fit.spec.photometry import Photometry
from fit.stats.scatter import robust_sd

FINEST_BIN = 1 / 144  # days; a sixth of the shortest eclipse
COARSEST_BIN = 1 / 48
ENOUGH_BINS = 30_000
DENSE_STEP = 0.05  # days between points, below which a single eclipse can be traced
GAP = 0.25  # days without data, after which a dense curve may resume at another level
JUMP = 0.01  # by about this much
LEAST_NOISE = 1e-5
WILD = 5.0  # standard deviations


class Curve(NamedTuple):
    """Rows are in order of sector, then of time. Fluxes are near 1."""

    time: np.ndarray
    flux: np.ndarray
    variance: np.ndarray
    exposure: np.ndarray
    sector: np.ndarray
    band: np.ndarray  # 0 is the one with most points
    dense: np.ndarray  # whether the row's sector is watched without pause

    @property
    def span(self) -> float:
        return float(np.ptp(self.time))

    @property
    def middle(self) -> float:
        return float(np.mean(self.time))

    def binned(self, width: float) -> "Curve":
        """The weighted means in bins of this `width`."""
        steps = np.diff(self.time)
        if len(steps) == 0:
            return self
        # Counting from half a step early keeps an even cadence off the edges of the bins.
        slot = np.floor((self.time - self.time[0] + np.median(np.abs(steps)) / 2) / width)
        first = np.flatnonzero(np.r_[True, (np.diff(slot) != 0) | (np.diff(self.sector) != 0)])
        last = np.r_[first[1:], len(slot)] - 1
        weight = np.add.reduceat(1 / self.variance, first)
        time, flux = (np.add.reduceat(column / self.variance, first) / weight for column in (self.time, self.flux))
        exposure = self.exposure[first] + self.time[last] - self.time[first]
        return Curve(time, flux, 1 / weight, exposure, self.sector[first], self.band[first], self.dense[first])


def prepare(photometry: Photometry) -> Curve:
    """The `photometry` as the search uses it."""
    sectors = [_sector(photometry, n) for n in range(len(photometry.sectors))]
    whole = Curve(*map(np.concatenate, zip(*sectors, strict=True)))
    watched = np.sum(np.minimum(np.abs(np.diff(whole.time)), COARSEST_BIN))
    return whole.binned(float(np.clip(watched / ENOUGH_BINS, FINEST_BIN, COARSEST_BIN)))


def _sector(photometry: Photometry, n: int) -> Curve:
    rows = photometry.sector_index == n
    time, flux = photometry.time[rows], photometry.flux[rows]
    flux = flux / np.quantile(flux, 0.7)
    error = np.ones(len(time)) if photometry.error is None else photometry.error[rows]
    error = np.maximum(error / np.median(error), 0.3)  # no point may outweigh the rest on its own word
    steps = np.diff(time)
    dense = len(time) > 20 and np.quantile(steps, 0.9) < DENSE_STEP
    # Stated errors give only the weights, for they are often too small.
    noise = (
        robust_sd(np.diff(flux, 2) / error[1:-1]) / np.sqrt(6) if dense else robust_sd((flux - np.median(flux)) / error)
    )
    error = error * max(noise if len(time) > 5 else JUMP, LEAST_NOISE)
    kept = np.ones(len(time), bool)
    if dense and np.median(steps) < FINEST_BIN / 2:  # at a slower cadence, one low point may be an eclipse
        kept = np.abs(flux - median_filter(flux, 5, mode="mirror")) < WILD * error
    labels = (photometry.exposures[n], n, photometry.bands.index(photometry.passbands[n]), dense)
    return Curve(time[kept], flux[kept], error[kept] ** 2, *(np.full(kept.sum(), label) for label in labels))
