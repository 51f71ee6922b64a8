"""An imaged companion on the sky, and against time."""

from functools import cached_property

import numpy as np

from fit import RelativeAstrometry, StarFit
from fit.astrometry import paths
from survey.error_ellipses import covariances, polar_errors
from survey.plots.sky_draws import Shape, seen_orbits, shapes
from survey.report.charts import sky, spec
from survey.report.charts.spec import Axis, Chart, Line, Panel, Points

_TIMES = 96


class ImagedCharts:
    """Those of a `fit` of these `images`, which may have failed."""

    def __init__(self, fit: StarFit, images: RelativeAstrometry) -> None:
        self.fit, self.images, self._rows = fit, images, sky.position_rows(fit, "images", images.time)
        self._errors = np.minimum(images.ra_error, images.dec_error)
        margin = max(0.1 * images.baseline, 365)
        self._time = np.linspace(images.time[0] - margin, images.time[-1] + margin, _TIMES)

    @cached_property
    def _measured(self) -> tuple[Line, Points]:
        images, turn = self.images, np.linspace(0, 2 * np.pi, 25)
        rings = np.linalg.cholesky(covariances(images)) @ np.array([np.cos(turn), np.sin(turn)])
        outlines = np.array([images.ra, images.dec])[..., None] + rings.swapaxes(0, 1)
        y, x = (spec.measured(values, self._errors) for values in (images.dec, images.ra))
        return sky.strokes(outlines, self._errors.min() / 30, "1σ ellipses"), Points(self._rows, y, x, size=2.5)

    @cached_property
    def _arcs(self) -> list[tuple[Shape, np.ndarray]]:
        """The offsets of some draws of each shape, at times about the data."""
        found = [shape for planet in seen_orbits(self.fit)[:1] for shape in shapes(self.fit, planet)]
        return [(shape, paths.sky_offsets(self.fit, self._time, draws=shape.some(sky.DRAWS))) for shape in found]

    def orbit(self, planet: int) -> Chart:
        orbits, ends = sky.whole_orbits(self.fit, planet)
        held, caption = np.column_stack([ends, [self.images.ra, self.images.dec]]), "Draws of the orbit about the star."
        return sky.on_the_sky("The orbit on the sky", caption, held, [*orbits, sky.centre("star"), *self._measured])

    def arc(self) -> Chart:
        images = self.images
        arcs = [sky.shape_strokes(shape, offsets, self._errors.min() / 30) for shape, offsets in self._arcs]
        places, reach = np.array([images.ra, images.dec]), 1.5 * np.array([images.ra_error, images.dec_error])
        held = np.hstack([places - reach, places + reach])
        return sky.on_the_sky("The observed arc", "Offsets from the star.", held, [*arcs, *self._measured])

    def against_time(self) -> Chart:
        images, jitter = self.images, np.median(self.fit.draws.get("astrometric_jitter", 0))
        errors, curves = polar_errors(images), [(shape, self._polar(each, self._time)) for shape, each in self._arcs]
        scatters = np.hypot(errors[0], jitter), np.hypot(errors[1], np.degrees(jitter / images.separation))
        angle, panels = images.angle, []
        if curves:  # on the turn that the orbit has reached
            usual = np.median(np.vstack([polar[1] for _, polar in curves]), axis=0)
            angle = angle + 360 * np.round((np.interp(images.time, self._time, usual) - angle) / 360)
        measures = {Axis("Separation", "mas"): images.separation, Axis("Position angle", "deg"): angle}
        for n, (axis, values) in enumerate(measures.items()):
            points = sky.with_bars(self._rows, values, errors[n], scatters[n])
            drawn = ((shape, np.array(np.broadcast_arrays(self._time, polar[n]))) for shape, polar in curves)
            panels.append(Panel(axis, [*(sky.shape_strokes(*each, points.y.step) for each in drawn), points], 10))
            if self.fit.astrometric:
                residuals = sky.with_bars(self._rows, self._residuals[n], errors[n], scatters[n])
                panels.append(Panel(Axis("Residual", axis.unit), [spec.ZERO, residuals], 6))
        caption = "Residuals are from the likeliest draw." if self.fit.astrometric else "The data as they were read."
        return Chart("Separation and position angle", caption, spec.time_axis(images.time), panels)

    def _polar(self, offsets: np.ndarray, time: np.ndarray) -> np.ndarray:
        """(separation and angle, draw, time), with the angle on the turn of the first image."""
        angle = np.unwrap(np.degrees(np.arctan2(*offsets)), period=360)
        first = angle[:, np.searchsorted(time, self.images.time[0]), None]
        return np.array([np.hypot(*offsets), angle - 360 * np.round((first - self.images.angle[0]) / 360)])

    @cached_property
    def _residuals(self) -> tuple[np.ndarray, np.ndarray]:
        images, best = self.images, [paths.best_draw(self.fit)]
        separation, angle = self._polar(paths.sky_offsets(self.fit, images.time, draws=best), images.time)[:, 0]
        return images.separation - separation, (images.angle - angle + 180) % 360 - 180
