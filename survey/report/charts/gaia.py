"""Gaia's transits on the sky, and against time."""

from functools import cached_property

import numpy as np

from fit import StarFit
from fit.astrometry import paths
from fit.astrometry.projections import Projections
from fit.summary.kinds import orbit_kinds, orbit_name
from survey.plots.sky_draws import listed_transits, positions_of, star_terms, transit_scatter
from survey.report.charts import sky, spec
from survey.report.charts.spec import Axis, Chart, Group, Panel, Points, Rows

_PLACED = "Each transit lies off the likeliest draw by its residual, along its scan, with a bar of ±1σ."
_AGAINST_TIME = "Positions along the scans"


def transits_as_read(fit: StarFit) -> Chart:
    transits = Projections.of(positions_of(fit))
    error = np.sqrt(transits.variance)
    points = sky.with_bars(sky.position_rows(fit, "transits", transits.time), transits.position, error, error)
    panel = Panel(Axis("Along the scan", "mas"), [points])
    return Chart(_AGAINST_TIME, "The data as they were read, by transit.", spec.time_axis(transits.time), [panel])


class GaiaCharts:
    """Those of a `fit` that has draws."""

    def __init__(self, fit: StarFit) -> None:
        self.fit, self._best = fit, np.array([paths.best_draw(fit)])

    @cached_property
    def _scans(self) -> paths.ScanFit:
        return paths.scan_fit(self.fit)

    @cached_property
    def _rows(self) -> Rows:
        transits = self._scans.transits
        return sky.position_rows(
            self.fit, "transits", transits.time, np.flatnonzero(listed_transits(self.fit, transits))
        )

    def _placed(self, model: np.ndarray) -> tuple[list[spec.Layer], np.ndarray]:
        """The transits beside their places in the `model`, and the ends of the bars of those that are no outliers."""
        transits, scatter = self._scans.transits, transit_scatter(self.fit, self._scans.transits)
        along = np.array([transits.east, transits.north])
        places = model + self._scans.residual * along
        bars = np.stack([places - scatter * along, places + scatter * along], axis=-1)
        x, y = (spec.measured(values, scatter) for values in places)
        held = bars[:, ~listed_transits(self.fit, transits)].reshape(2, -1)
        return [sky.strokes(bars, scatter.min() / 30), Points(self._rows, y, x, size=2.2)], held

    def orbit(self, planet: int) -> Chart:
        orbits, ends = sky.whole_orbits(self.fit, planet)
        transits, held = self._placed(
            paths.sky_offsets(self.fit, self._scans.transits.time, planet + 1, self._best)[:, 0]
        )
        title = f"The photocentre's orbit for {orbit_name(orbit_kinds(self.fit.tables), planet + 1)}"
        layers: list[spec.Layer] = [*orbits, sky.centre("centre of mass"), *transits]
        return sky.on_the_sky(title, _PLACED, np.hstack([ends, held]), layers)

    def path(self) -> Chart:
        transits = self._scans.transits
        time = np.concatenate([transits.time, np.linspace(transits.time[0], transits.time[-1], 500)])
        terms = star_terms(self.fit, transits, time, self._best)
        offsets = sum(terms.values(), paths.sky_offsets(self.fit, time, draws=self._best))
        places, path = np.split(offsets, [len(transits.time)], axis=2)
        layers, held = self._placed(places[:, 0])
        line = sky.strokes(path, np.ptp(path, axis=2).max() / 5e4, "likeliest draw", spec.GREY)
        title = "The path on the sky" + ", less the parallax" * ("parallax" not in terms)
        return sky.on_the_sky(title, _PLACED, np.hstack([path[:, 0], held]), [line, *layers])

    def against_time(self) -> Chart:
        scans, transits = self._scans, self._scans.transits
        bars = np.sqrt(transits.variance), transit_scatter(self.fit, transits)
        panels = [Panel(Axis("Residual", "mas"), [spec.ZERO, sky.with_bars(self._rows, scans.residual, *bars)], 8)]
        acceleration = [self.fit.draws[name].flat[self._best[0]] for name in ("accel_ra", "accel_dec")]
        if (signal := scans.orbits + transits.star_basis()[:, -2:] @ acceleration).any():
            likeliest = Rows([Group("likeliest draw", spec.BLUE, 1, hollow=True)])
            model = Points(likeliest, spec.measured(signal, bars[0]), self._rows.time)
            layers = [model, sky.with_bars(self._rows, scans.residual + signal, *bars)]
            panels.insert(0, Panel(Axis("Less proper motion and parallax", "mas"), layers, 11))
        caption = "Residuals are from the likeliest draw. Pale bars add the jitter to the errors."
        return Chart(_AGAINST_TIME, caption, spec.time_axis(transits.time), panels)
