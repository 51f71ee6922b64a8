"""A light curve against time and against phase, and an eclipsing binary's velocities."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from fit import StarFit
from fit.spec.photometry import UNSTATED_BAND
from survey.plots.eclipse_curves import EclipsingVelocities, Ephemeris, sector_medians
from survey.report.charts import spec
from survey.report.charts.spec import Axis, Chart, Curves, Fold, Group, Line, Panel, Points, Rows, View
from survey.report.charts.velocities import BAND, Measurements, orbit_of
from survey.report.packing import Numbers

_MOST_POINTS = 20_000
_MARGIN = 1.2  # of an eclipse's window
_FEWEST_IN_BIN = 4
_BAND_COLOURS = (spec.BLUE, spec.ORANGE, spec.GREEN, spec.PINK, spec.SKY, spec.GREY)
_PPT = 1e3
_FLUX, _RESIDUAL = Axis("Relative flux"), Axis("Residual", "parts per thousand")


class LightCharts:
    """Those of a `fit` that has a light curve, solved or not."""

    def __init__(self, fit: StarFit) -> None:
        assert fit.observations is not None
        assert fit.observations.photometry is not None
        self.fit, self.light = fit, fit.observations.photometry
        self._used = fit.light.get("used", np.ones(len(self.light), bool))
        self._band = np.array([self.light.bands.index(band) for band in self.light.passbands])[self.light.sector_index]

    @cached_property
    def _shown(self) -> np.ndarray:
        """The places of the points that the page holds. Up to half are the deepest, so that narrow eclipses show."""
        relative = self.fit.light.get("model", self.light.flux / sector_medians(self.light, self.light.flux))
        deep = relative < np.median(relative) - 0.05 * (np.median(relative) - relative.min())
        # At random, since a stride could beat with the period.
        rank = np.random.default_rng(0).random(len(relative))
        rank[np.flatnonzero(deep)[np.argsort(rank[deep])[: _MOST_POINTS // 2]]] = -1
        return np.sort(np.argsort(rank)[:_MOST_POINTS])

    @cached_property
    def _rows(self) -> Rows:
        """By sector, in the colour of its passband. The clipped points are a last group."""
        light, shown = self.light, self._shown
        groups = [
            Group("flux" if band == UNSTATED_BAND else band, _BAND_COLOURS[number % len(_BAND_COLOURS)])
            for number, band in enumerate(light.bands)
        ]
        groups.append(Group("clipped", spec.VERMILION, 2, hollow=True))
        group = Numbers(np.where(self._used, self._band, len(light.bands))[shown])
        return Rows(groups, group, spec.times(light.time[shown]), light.time_zero, light.time_system)

    def _points(self, values: np.ndarray) -> Points:
        """A flare would flatten the rest, so the clipped points are faint."""
        step = np.median(np.abs(np.diff(values, append=0))) / 10
        faint = np.flatnonzero(~self._used[self._shown])
        return Points(self._rows, Numbers(values[self._shown], step or np.ptp(values) / 1000), faint=faint)

    @cached_property
    def _residual(self) -> np.ndarray:
        return _PPT * (self.light.flux / self.fit.light["baseline"] - self.fit.light["model"])

    @cached_property
    def _fitted(self) -> tuple[Points, Points]:
        """The flux over its baseline, and the residuals."""
        return self._points(self.light.flux / self.fit.light["baseline"]), self._points(self._residual)

    def against_time(self) -> Chart:
        light, scale = self.light, sector_medians(self.light, self.light.flux)
        layers: list[spec.Layer] = [self._points(light.flux / scale)]
        panels, caption = [Panel(_FLUX, layers, 14)], "The data as they were read, over each sector's median."
        if self.fit.light:
            layers.append(self._baseline(self.fit.light["baseline"] / scale))
            panels.append(Panel(_RESIDUAL, [self._fitted[1], spec.ZERO], 8))
            caption = "The flux over each sector's median, and what is left once its baseline and the binary are out."
        if len(self._shown) < len(light):
            caption += f" This page holds {len(self._shown):,} of the {len(light):,} points; the binned means use all."
        spans = [light.time[light.sector_index == n] for n in range(len(light.sectors))]
        views = [View(name, (t.min(), t.max())) for name, t in zip(light.sectors, spans, strict=True) if np.ptp(t)]
        whole = View("All sectors", (light.time.min(), light.time.max()))
        # Sectors that are years apart would be slivers.
        views = [*views, whole] if sum(map(np.ptp, spans)) < 0.3 * light.baseline else [whole, *views]
        return Chart("Light curve", caption, spec.time_axis(light.time), panels, views if len(spans) > 1 else ())

    def _baseline(self, values: np.ndarray) -> Line:
        """Sector by sector, with no line across a gap."""
        rows = np.lexsort((self.light.time, self.light.sector_index))[:: len(values) // 4000 + 1]
        time, steps = self.light.time[rows], np.diff(self.light.time[rows])
        gaps = (steps > max(0.5, 10 * np.median(steps))) | (np.diff(self.light.sector_index[rows]) != 0)
        breaks = np.flatnonzero(gaps) + 1
        y = np.insert(values[rows], breaks, np.nan)
        return Line(spec.times(np.insert(time, breaks, time[breaks])), Numbers.of(y, 500), "baseline", thin=True)

    @cached_property
    def _orbit(self) -> Ephemeris:
        return Ephemeris(self.fit)

    @cached_property
    def _fold(self) -> Fold:
        """It begins midway between the eclipses, so that neither is cut."""
        return Fold(self._orbit.t0, self._orbit.period, (self._orbit.conjunctions[1] - 1) / 2)

    @cached_property
    def _best_fit(self) -> list[Line]:
        phase = self._fold.start + (self.fit.light["phase"] - self._fold.start) % 1
        order = np.argsort(phase)
        x = Numbers(phase[order], 1e-7)
        return [Line(x, Numbers.of(curve[order], 2e4), "best fit") for curve in self.fit.light["curve"]]

    def fold(self) -> Chart:
        caption = "The flux over its baseline. Star 1 is behind at phase 0."
        return self._phases("Folded light curve", caption, (self._fold.start, self._fold.start + 1), 100)

    def eclipse(self, star: int) -> Chart:
        """That in which this `star`, 1 or 2, is behind."""
        blur = max(self.light.exposures) / self._orbit.period * np.array([-0.5, 0.5])
        start, end = self._orbit.conjunctions[star - 1] + _MARGIN * self._orbit.windows[star - 1] + blur
        caption = "A pattern in the binned residuals is something that the model lacks."
        return self._phases(f"Eclipse of star {star}", caption, (start, end), 30)

    def _phases(self, title: str, caption: str, limits: tuple[float, float], bins: int) -> Chart:
        flux, residual = (replace(points, x=self._fold) for points in self._fitted)
        lower = Panel(_RESIDUAL, [residual, spec.ZERO, *self._binned(limits, bins)], 8)
        return Chart(title, caption, Axis("Phase", limits=limits), [Panel(_FLUX, [flux, *self._best_fit], 14), lower])

    def _binned(self, limits: tuple[float, float], bins: int) -> Iterator[Points]:
        phase = self._orbit.phase(self.light.time, limits[0])
        cell = ((phase - limits[0]) / (limits[1] - limits[0]) * bins).astype(int)
        for number, band in enumerate(self.light.bands):
            rows = self._used & (cell < bins) & (self._band == number)
            counts = np.bincount(cell[rows])
            if (full := counts >= _FEWEST_IN_BIN).any():
                x, y = (np.bincount(cell[rows], each[rows])[full] / counts[full] for each in (phase, self._residual))
                label = "binned" + f" {band}" * (len(self.light.bands) > 1)
                yield Points(Rows([Group(label, spec.INK, number % 4, True)]), Numbers.of(y), Numbers.of(x), size=2.5)

    def velocity_fold(self) -> Chart:
        data, fold = self.fit.observations, self._fold
        assert data is not None
        found = EclipsingVelocities(self.fit, data)
        draws, seen = found.draws, Measurements(data, found.component, found.scatter, found.is_outlier)
        (model, residual), layers = found.parts(), list[spec.Layer]()
        for star, k in enumerate([draws["k1"], *([-draws["k2"]] if data.double_lined else [])], 1):
            orbit = orbit_of("the binary", fold.epoch, *(draws[name] for name in ("period", "t0", "e", "omega")), k)
            layers.append(Curves(fold.epoch, [orbit], fold=fold, label=BAND, dashed=star == 2))
        layers.append(seen.points(model + residual, fold, float(np.median(draws["k1"]))))
        panels = [Panel(Axis("Velocity", seen.unit), layers, 14), seen.residuals(residual, fold)]
        caption = "Offsets and any trend are subtracted. Dark bars are the stated errors; pale ones add the jitter."
        return Chart("Folded velocities", caption, Axis("Phase", limits=(fold.start, fold.start + 1)), panels)
