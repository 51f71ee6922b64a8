"""Astrometry on the sky, with north up and east to the left, and against time."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from fit import RelativeAstrometry, StarFit
from fit.astrometry import paths
from fit.astrometry.projections import Projections
from fit.summary.kinds import orbit_kinds, orbit_name
from survey.error_ellipses import covariances, polar_errors
from survey.plots.sky_draws import ellipses, listed_transits, positions_of, shapes, star_terms, transit_scatter
from survey.report.charts import spec
from survey.report.charts.spec import Axis, Chart, Group, Line, Panel, Points, Rows
from survey.report.packing import Numbers

_DRAWS = 24
_ARC_TIMES = 96
_COLOURS = {"eccentric": spec.BLUE, "circular": spec.VERMILION}


def _strokes(curves: np.ndarray, step: float, label: str, colour: int, **style: bool) -> Line:
    """One line with gaps, from `curves` (x and y, stroke, point)."""
    x, y = np.pad(curves, [(0, 0), (0, 0), (0, 1)], constant_values=np.nan).reshape(2, -1)
    return Line(Numbers(x, step), Numbers(y, step), label, colour, thin=True, **style)


def _on_the_sky(title: str, caption: str, held: np.ndarray, layers: Sequence[spec.Layer]) -> Chart:
    """Its axes hold the points in `held`, which is (east and north, point)."""
    middle, half = (held.min(axis=1) + held.max(axis=1)) / 2, 0.55 * np.ptp(held, axis=1)
    east, north = zip(middle - half - 0.02 * half.max(), middle + half + 0.02 * half.max(), strict=True)
    panel = Panel(Axis("North", "mas", limits=north), layers, 21, equal=True)
    return Chart(title, caption, Axis("East", "mas", limits=east, reverse=True), [panel])


def _centre(label: str) -> Points:
    return Points(Rows([Group(label, spec.ORANGE, 2)]), Numbers(np.zeros(1)), Numbers(np.zeros(1)), size=6)


class _SkyCharts:
    def __init__(self, fit: StarFit) -> None:
        self.fit, self.data = fit, positions_of(fit)

    def _rows(self, label: str, time: np.ndarray, discounted: np.ndarray | None = None) -> Rows:
        clock = self.data.time_zero, self.data.time_system
        return Rows([Group(label, spec.INK)], None, spec.times(time), *clock, discounted)

    def _orbits(self, planet: int) -> tuple[list[spec.Layer], np.ndarray]:
        """Whole ones, with the circular and the eccentric apart; and two corners that hold most of them."""
        drawn = {
            shape[:2]: (shape, ellipses(self.fit, planet, shape.some(_DRAWS))) for shape in shapes(self.fit, planet)
        }
        every = np.concatenate([curves for _, curves in drawn.values()], axis=1)
        # A few vast orbits would shrink the rest to a dot.
        ends = np.column_stack([np.percentile(every.min(2), 15, axis=1), np.percentile(every.max(2), 85, axis=1)])
        step = np.ptp(ends, axis=1).max() / 3000
        return [
            _strokes(curves[..., ::4], step, shape.label, _COLOURS[shape.name], dashed=shape.name == "circular")
            for shape, curves in drawn.values()
        ], ends


class ImagedCharts(_SkyCharts):
    data: RelativeAstrometry

    @cached_property
    def _images(self) -> tuple[Line, Points]:
        """Their 1σ ellipses, and themselves."""
        images, turn = self.data, np.linspace(0, 2 * np.pi, 25)
        rings = np.linalg.cholesky(covariances(images)) @ np.array([np.cos(turn), np.sin(turn)])
        errors = np.minimum(images.ra_error, images.dec_error)
        outline = np.array([images.ra, images.dec])[..., None] + rings.swapaxes(0, 1)
        y, x = (spec.measured(values, errors) for values in (images.dec, images.ra))
        points = Points(self._rows("images", images.time), y, x, size=2.5)
        return _strokes(outline, errors.min() / 30, "1σ ellipses", spec.INK), points

    @cached_property
    def _arcs(self) -> tuple[np.ndarray, list[tuple[str, str, np.ndarray]]]:
        """Times about the data, and each shape's name, label and offsets at them."""
        time, margin = self.data.time, max(0.2 * self.data.baseline, 365)
        grid = np.linspace(time[0] - margin, time[-1] + margin, _ARC_TIMES)
        some = ((shape, shape.some(_DRAWS)) for shape in shapes(self.fit, 0)) if self.fit.astrometric else ()
        return grid, [(shape.name, shape.label, paths.sky_offsets(self.fit, grid, draws=rows)) for shape, rows in some]

    def orbit(self, planet: int) -> Chart:
        layers, ends = self._orbits(planet)
        held = np.column_stack([ends, [self.data.ra, self.data.dec]])
        caption = "Draws of the companion's orbit about its star."
        return _on_the_sky("The orbit on the sky", caption, held, [*layers, _centre("star"), *self._images])

    def path(self) -> Chart:
        images, step = self.data, self._images[0].x.step
        arcs = [
            _strokes(xy, step, label, _COLOURS[name], dashed=name == "circular") for name, label, xy in self._arcs[1]
        ]
        places, reach = np.array([images.ra, images.dec]), 1.5 * np.array([images.ra_error, images.dec_error])
        held = np.hstack([places - reach, places + reach])
        return _on_the_sky("The observed arc", "Offsets from the star.", held, [*arcs, *self._images])

    def against_time(self) -> Chart:
        images, rows, (grid, arcs) = self.data, self._images[1].rows, self._arcs
        jitter = np.median(self.fit.draws.get("astrometric_jitter", 0))
        measures = {("Separation", "mas"): images.separation, ("Position angle", "deg"): images.angle}
        errors, extra = polar_errors(images), (jitter, np.degrees(jitter / images.separation))
        curves, panels = [(name, label, self._polar(offsets, grid)) for name, label, offsets in arcs], []
        for n, ((title, unit), values) in enumerate(measures.items()):
            bars = [spec.measured(each, errors[n]) for each in (errors[n], np.hypot(errors[n], extra[n]))]
            lines = [
                _strokes(np.array(np.broadcast_arrays(grid, polar[n])), bars[0].step, label, _COLOURS[name])
                for name, label, polar in curves
            ]
            if n and curves:  # on the turn that the orbit has reached
                usual = np.median(np.vstack([polar[n] for *_, polar in curves]), axis=0)
                values = values + 360 * np.round((np.interp(images.time, grid, usual) - values) / 360)
            points = Points(rows, spec.measured(values, errors[n]), None, *bars)
            panels.append(Panel(Axis(title, unit), [*lines, points], 11))
            if self.fit.astrometric:
                residuals = Points(rows, spec.measured(self._residuals[n], errors[n]), None, *bars)
                panels.append(Panel(Axis("Residual", unit), [spec.ZERO, residuals], 7))
        caption = "Residuals are from the likeliest draw." if self.fit.astrometric else "The data as they were read."
        return Chart("Separation and position angle", caption, spec.time_axis(images.time), panels)

    def _polar(self, offsets: np.ndarray, time: np.ndarray) -> np.ndarray:
        """(separation and angle, draw, time), with the angle on the turn of the first image."""
        angle = np.unwrap(np.degrees(np.arctan2(*offsets)), period=360)
        angle -= 360 * np.round((angle[:, np.searchsorted(time, self.data.time[0]), None] - self.data.angle[0]) / 360)
        return np.array([np.hypot(*offsets), angle])

    @cached_property
    def _residuals(self) -> tuple[np.ndarray, np.ndarray]:
        time = self.data.time
        separation, angle = self._polar(paths.sky_offsets(self.fit, time, draws=[paths.best_draw(self.fit)]), time)[
            :, 0
        ]
        return self.data.separation - separation, (self.data.angle - angle + 180) % 360 - 180


class GaiaCharts(_SkyCharts):
    _PLACED = "Each transit lies off the likeliest draw by its residual, along its scan, with a bar of ±1σ."

    @cached_property
    def _scans(self) -> paths.ScanFit:
        return paths.scan_fit(self.fit)

    @cached_property
    def _transit_rows(self) -> Rows:
        transits = self._scans.transits
        return self._rows("transits", transits.time, np.flatnonzero(listed_transits(self.fit, transits)))

    def _placed(self, model: np.ndarray) -> tuple[list[spec.Layer], np.ndarray]:
        """The transits beside their places in the `model`, and the ends of the bars of those that are no outliers."""
        transits, scatter = self._scans.transits, transit_scatter(self.fit, self._scans.transits)
        along = np.array([transits.east, transits.north])
        places = model + self._scans.residual * along
        bars = np.stack([places - scatter * along, places + scatter * along], axis=-1)
        points = Points(self._transit_rows, *(spec.measured(values, scatter) for values in places[::-1]), size=2.2)
        held = bars[:, ~listed_transits(self.fit, transits)].reshape(2, -1)
        return [_strokes(bars, scatter.min() / 30, "", spec.INK), points], held

    def orbit(self, planet: int) -> Chart:
        layers, ends = self._orbits(planet)
        model = paths.sky_offsets(self.fit, self._scans.transits.time, planet, [paths.best_draw(self.fit)])
        transits, held = self._placed(model[:, 0])
        title = f"The photocentre's orbit for {orbit_name(orbit_kinds(self.fit.tables), planet + 1)}"
        return _on_the_sky(
            title, self._PLACED, np.hstack([ends, held]), [*layers, _centre("centre of mass"), *transits]
        )

    def path(self) -> Chart:
        transits, best = self._scans.transits, np.array([paths.best_draw(self.fit)])
        terms = [
            (t, star_terms(self.fit, transits, t, best))
            for t in (np.linspace(*transits.time[[0, -1]], 500), transits.time)
        ]
        path, places = (sum(each.values(), paths.sky_offsets(self.fit, t, draws=best)) for t, each in terms)
        layers, held = self._placed(places[:, 0])
        line = _strokes(path, np.ptp(path, axis=2).max() / 5e4, "likeliest draw", spec.GREY)
        title = "The path on the sky" + ", less the parallax" * ("parallax" not in terms[0][1])
        return _on_the_sky(title, self._PLACED, np.hstack([path[:, 0], held]), [line, *layers])

    def against_time(self) -> Chart:
        if self.fit.astrometric:
            transits, panels = self._scans.transits, list(self._fitted_panels())
            caption = "Residuals are from the likeliest draw. Dark bars are the errors; pale ones add the jitter."
        else:
            transits, caption = Projections.of(self.data), "The data as they were read, by transit."
            y, error = (
                spec.measured(each, transits.variance**0.5) for each in (transits.position, transits.variance**0.5)
            )
            panels = [
                Panel(Axis("Along the scan", "mas"), [Points(self._rows("transits", transits.time), y, None, error)])
            ]
        return Chart("Positions along the scans", caption, spec.time_axis(transits.time), panels)

    def _fitted_panels(self) -> Iterator[Panel]:
        scans, rows, error = self._scans, self._transit_rows, self._scans.transits.variance**0.5
        bars = [spec.measured(each, error) for each in (error, transit_scatter(self.fit, scans.transits))]

        def points(values: np.ndarray) -> Points:
            return Points(rows, spec.measured(values, error), None, *bars, faint=rows.discounted)

        acceleration = [self.fit.draws[name].flat[paths.best_draw(self.fit)] for name in ("accel_ra", "accel_dec")]
        if (signal := scans.orbits + scans.transits.star_basis()[:, -2:] @ acceleration).any():
            likeliest = Rows([Group("likeliest draw", spec.BLUE, 1, hollow=True)], time=rows.time)
            layers = [Points(likeliest, spec.measured(signal, error)), points(scans.residual + signal)]
            yield Panel(Axis("Less proper motion and parallax", "mas"), layers, 14)
        yield Panel(Axis("Residual", "mas"), [spec.ZERO, points(scans.residual)], 9)


def sky_charts(fit: StarFit) -> ImagedCharts | GaiaCharts:
    """For a `fit` that has positions, fitted or not."""
    return (GaiaCharts if positions_of(fit).kind == "gaia" else ImagedCharts)(fit)
