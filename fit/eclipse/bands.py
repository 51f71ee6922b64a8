"""One band's data against a curve: which points to use, their noise, and their likelihood."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fit.eclipse.clipping import sound_points
from fit.eclipse.compression import Calibration, Comparison, Reduced
from fit.eclipse.curve import Curve, Periodic
from fit.eclipse.flicker import LEAST_SCATTER, Points, Whitener, fitted_noise, rough_noise
from fit.eclipse.patterns import Patterns
from fit.eclipse.series import Series
from fit.stats.scatter import robust_sd

_LARGE = 0.003
_PARAMETERS = 12  # about so many are fitted before the noise is, and take some of it with them


@dataclass(frozen=True)
class BandFit:
    series: Series  # all points
    points: Points
    used: np.ndarray
    comparison: Comparison  # of those that are used
    patterns: Patterns
    change: np.ndarray | None = None  # of the best curve from the comparison's reference, once that is known

    @classmethod
    def of(
        cls, series: Series, band: int, curve: Curve, nodes: np.ndarray, surface: np.ndarray, last: "BandFit | None"
    ) -> Self:
        """`series`, which is this `band`, against `curve` at its `nodes`, with what the `last` such fit has taught.

        `surface` is as for `Patterns`. Without a last fit, the curve is taken for a sketch.
        """
        sectors = int(series.sector[-1]) + 1
        level, depth = last.calibration() if last else Calibration(np.ones(sectors), np.ones(sectors))
        flux = _diluted(series, depth, curve.observed(band, series.time, series.exposure))
        ratio = series.flux / (flux + (last.pattern() if last else 0))
        level = np.array([np.median(own) for own in series.by_sector(ratio, sectors)])
        residual = ratio / level[series.sector] - 1
        lost, when = (
            Periodic(curve.phases, curve.lost(band)),
            (curve.phase(series.time), series.exposure / curve.period),
        )
        hidden, slope = lost.mean(*when) / flux, lost.mean_slope(*when) / (flux * curve.period)
        scatter, eclipsed = _scatter(series, residual, series.error / flux, sectors), hidden > 1e-6
        points = Points(series.spread_time(), scatter, hidden * eclipsed, slope * eclipsed)
        used = sound_points(series, residual, scatter, eclipsed, curve.duration)
        residual, kept = residual[used], points.take(used)
        if last is None:
            noise = rough_noise(residual, kept, curve.duration)
        else:
            start = last.comparison.noise._replace(eclipse_time=curve.duration / 2)
            noise = fitted_noise(residual, kept, start, afresh=last.sketched)
            noise = noise._replace(white=noise.white * np.sqrt(1 + _PARAMETERS / len(residual)))
        comparison = Comparison(series.take(used), band, curve, nodes, Calibration(level, depth), kept, noise)
        return cls(series, points, used, comparison, Patterns.on(curve, band, nodes, surface))

    @property
    def sketched(self) -> bool:
        """Whether its reference is no physical model."""
        return not self.patterns.surface_shapes.any()

    def reduced(self) -> Reduced:
        return self.comparison.reduced.allowing(self.patterns.loading())

    def log_likelihood(self, used: np.ndarray) -> float:
        """Of the best curve, were these the points `used`."""
        comparison = replace(self.comparison, series=self.series.take(used), points=self.points.take(used))
        return float(comparison.reduced.allowing(self.patterns.loading()).log_likelihood(self.change))

    def surprise(self) -> float:
        """How far the best curve is from the reference, in χ²; or infinite while a large pattern may hide a misfit."""
        moved = float(np.sum((self.reduced().matrix @ self.change) ** 2))
        return np.inf if self.patterns.marks > _LARGE and moved > 1 else moved

    def sized(self, freedom: np.ndarray) -> Self:
        """With the patterns that the data ask for, beyond the binary's own `freedom`."""
        patterns = self.patterns.sized(self.comparison.reduced, freedom, self.comparison.noise.eclipse)
        return replace(self, patterns=patterns)

    def pattern(self, marked: bool = True) -> np.ndarray:
        """(point,): what the patterns likeliest add to the curve, with their part in the eclipses if `marked`."""
        (whole, unmarked), phase = self._patterns(), self.comparison.reference.phase(self.series.time)
        return Periodic(self.comparison.nodes, (whole if marked else unmarked)[:-1]).at(phase)

    def calibration(self) -> Calibration:
        assert self.change is not None
        return self.comparison.recalibrated(self.change + self._patterns()[0])

    def model_and_baseline(self, curve: Curve) -> tuple[np.ndarray, np.ndarray]:
        """(point,): the best `curve` in each sector's aperture, and all else that changes the flux smoothly."""
        series, (level, depth) = self.series, self.calibration()
        model = _diluted(series, depth, curve.observed(self.comparison.band, series.time, series.exposure))
        lasting = level[series.sector] * (1 + self.pattern(marked=False) / model)
        residual = (series.flux / (level[series.sector] * (model + self.pattern())) - 1)[self.used]
        variation = Whitener(self.comparison.noise, self.comparison.points).variation(residual)
        return model, lasting * (1 + np.interp(self.points.time, self.comparison.points.time, variation))

    def _patterns(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.change is not None
        return self.patterns.likeliest(self.comparison.reduced, self.change)


def _diluted(series: Series, depth: np.ndarray, flux: np.ndarray) -> np.ndarray:
    return np.maximum(1 + depth[series.sector] * (flux - 1), 1e-3)


def _scatter(series: Series, residual: np.ndarray, error: np.ndarray, sectors: int) -> np.ndarray:
    """Each `error`, scaled in each sector to the scatter from one point to the next."""
    steps = np.r_[np.diff(residual) / np.hypot(error[1:], error[:-1]), np.nan]
    overall = robust_sd(steps[:-1])
    factors = [robust_sd(own[:-1]) if len(own) > 20 else overall for own in series.by_sector(steps, sectors)]
    return np.maximum(np.array(factors)[series.sector] * error, LEAST_SCATTER)
