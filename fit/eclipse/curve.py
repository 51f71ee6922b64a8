"""One binary's light curve as a spline in phase, with knots that crowd into its eclipses."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from emulate.eclipse import LightModel
from fit.eclipse.coordinates import Stars
from fit.eclipse.ephemeris import Ephemeris
from fit.eclipse.optics import Optics
from fit.model.parameters import conjunction_anomaly

FINE = 640  # knots of a curve that is compared with the data
NODES = 160  # phases at which a sampler evaluates the model
_REACH = 1.1  # of the summed radii: a window holds the contacts of distorted stars, and of any likely binary
_SKETCH_REACH = 1.5
_GRADING = 0.07  # of a window's half width: outside it, knots thin out over so much. A sudden change would ring
_POWER, _CROWDING = 0.4, 2.5
_INSTANT = 1e-7  # turns


class Periodic:
    """A cubic spline through `values` (knot, ...) at the rising `phases` of one turn."""

    def __init__(self, phases: np.ndarray, values: np.ndarray) -> None:
        self.at = CubicSpline(np.r_[phases, phases[0] + 1], np.r_[values, values[:1]], bc_type="periodic")
        self._start, self._integral = phases[0], self.at.antiderivative()

    def mean(self, phase: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        """(point, ...): over each `exposure`, in turns, about its `phase`."""
        width = np.maximum(exposure, _INSTANT)
        begin = (phase - width / 2 - self._start) % 1
        turns, end = np.divmod(begin + width, 1)
        total = self._integral(self._start + end) - self._integral(self._start + begin)
        total[turns > 0] += np.multiply.outer(turns[turns > 0], self._integral(self._start + 1))
        return (total.T / width).T

    def mean_slope(self, phase: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        """That of `mean` in `phase`, for the same `exposure`."""
        width = np.maximum(exposure, _INSTANT)
        return (self.at(phase + width / 2) - self.at(phase - width / 2)) / width


@dataclass(frozen=True)
class Curve:
    period: float
    t0: float
    windows: np.ndarray  # (conjunction, 2): the phases between which an eclipse would lie, star 1's first
    phases: np.ndarray  # (knot,), in turns from t0
    flux: np.ndarray  # (band, knot)

    @classmethod
    def sketched(cls, ephemeris: Ephemeris, bands: int) -> Self:
        """From the search's `ephemeris`, alike in all `bands`. An unseen eclipse gets a window at half a turn."""
        period, first = ephemeris.period, ephemeris.primary
        second = ephemeris.secondary or first._replace(time=first.time + period / 2)
        middles = np.array([0, (second.time - first.time) / period % 1])
        halves = np.minimum(_SKETCH_REACH * np.array([first.duration, second.duration]) / (2 * period), 0.2)
        windows = middles[:, None] + halves[:, None] * [-1, 1]
        phases = _knots(windows, FINE)
        flux = ephemeris.flux(first.time + period * phases)
        return cls(period, first.time, windows, phases, np.tile(flux, (bands, 1)))

    @classmethod
    def each_of(cls, optics: Optics, stars: Stars, model: LightModel | None = None) -> list["Curve"]:
        """One for each lane of `stars`. `optics` finds where it bends, and `model`, if given, has the last word."""
        windows = _windows(stars)

        def on(phases: list[np.ndarray], seen: Optics) -> list["Curve"]:
            fluxes = np.asarray(seen.flux(stars, np.array(phases))).swapaxes(0, 1)
            fields = stars.period.tolist(), stars.t0.tolist(), windows, phases, fluxes
            return [cls(*own) for own in zip(*fields, strict=True)]

        even = on([_knots(own, FINE) for own in windows], optics)
        return on([curve._crowded(FINE) for curve in even], replace(optics, model=model or optics.model))

    @cached_property
    def splines(self) -> list[Periodic]:
        """For each band."""
        return [Periodic(self.phases, flux) for flux in self.flux]

    @property
    def duration(self) -> float:
        """About that of an eclipse, in days."""
        return float(np.ptp(self.windows, axis=1).mean() * self.period)

    def phase(self, time: np.ndarray) -> np.ndarray:
        """At each `time`, in turns from t0, with the whole turns."""
        return (time - self.t0) / self.period

    def observed(self, band: int, time: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        """The flux in this `band`, over each `exposure` in days about its `time`."""
        return self.splines[band].mean(self.phase(time), exposure / self.period)

    def lost(self, band: int) -> np.ndarray:
        """(knot,): the flux in this `band` that the eclipses take."""
        lost = np.zeros(len(self.phases))
        for start, end in self.windows:
            (before, after), along = self.splines[band].at([start, end]), (self.phases - start) % 1 / (end - start)
            lost += np.where(along < 1, np.maximum(before + (after - before) * along - self.flux[band], 0), 0)
        return lost

    def nodes(self) -> np.ndarray:
        """The phases that best carry a small change of this curve."""
        return self.phases[:: FINE // NODES]

    def _crowded(self, count: int) -> np.ndarray:
        """So many phases, `count`, that are closest where a spline would err most: at the contacts."""
        error = np.abs(np.gradient(np.gradient(self.splines[0].at(self.phases, 2)))) * np.gradient(self.phases) ** 2
        density = gaussian_filter1d(gaussian_filter1d(error, 1, mode="wrap") ** _POWER, 1.5, mode="wrap")
        weight = np.cumsum(1 + _CROWDING * density / (density.mean() + 1e-300))
        return np.interp(
            np.arange(count) / count * weight[-1], np.r_[0, weight], np.r_[self.phases, self.phases[0] + 1]
        )


def _windows(stars: Stars) -> np.ndarray:
    """(lane, conjunction, 2)."""
    e, omega, incl, r_sum, conjunction = (
        np.asarray(value)[:, None, None]
        for value in (stars.e, stars.omega, stars.incl, stars.r1 + stars.r2, stars.conjunction)
    )
    angle = np.sinh(np.linspace(-7, 7, 1401)) / np.sinh(7) * 1.4  # from conjunction
    f = np.array([[0.5], [1.5]]) * np.pi + angle - omega
    apart = (1 - e * e) / (1 + e * np.cos(f)) * np.sqrt(1 - (np.sin(incl) * np.cos(angle)) ** 2) / r_sum
    inside = apart < np.maximum(_REACH, apart[:, :, 700:701] + 0.15)
    edges = np.stack([inside.argmax(axis=2), len(angle) - 1 - inside[:, :, ::-1].argmax(axis=2)], axis=2)
    f = np.take_along_axis(f, edges, axis=2)
    phase = conjunction_anomaly(e, np.sin(f), np.cos(f)) - conjunction
    return np.asarray(phase % 1 - np.array([[1.0, 0.0], [0.0, 0.0]]))


def _knots(windows: np.ndarray, count: int) -> np.ndarray:
    """Rising through one turn, from halfway between the second window and the first."""
    middles, halves = windows.mean(axis=1)[:, None], np.ptp(windows, axis=1)[:, None] / 2
    start = (windows[1, 1] - 1 + windows[0, 0]) / 2
    support = (middles + halves * np.sinh(np.linspace(-9, 9, 1500)) - start) % 1
    support = start + np.sort(np.r_[support.ravel(), np.linspace(0, 1, 200)])
    outside = np.maximum(np.abs((support - middles + 0.5) % 1 - 0.5) - halves, 0)
    density = (1 / (halves + outside / _GRADING)).sum(axis=0) + 0.7
    weight = np.r_[0, np.cumsum(np.diff(support) * (density[1:] + density[:-1]) / 2)]
    return np.interp(np.arange(count) / count * weight[-1], weight, support)
