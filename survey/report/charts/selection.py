"""Which charts a star has, and where on its page."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fit import RelativeAstrometry, StarFit
from survey.plots.sky_draws import seen_orbits
from survey.report.charts import periods, velocities
from survey.report.charts.draws import draws_chart
from survey.report.charts.gaia import GaiaCharts, transits_as_read
from survey.report.charts.imaged import ImagedCharts
from survey.report.charts.light import LightCharts
from survey.report.charts.spec import Chart, DrawsChart
from survey.report.pages import ODDITIES

logger = logging.getLogger(__name__)


class Placed(NamedTuple):
    place: str
    number: int  # among the page's charts
    title: str
    caption: str


@dataclass
class StarCharts:
    """A place is "orbit N", beside that orbit's parameters, or else "sky", "data", "detail", "periods" and "draws"."""

    name: str
    charts: list[Chart | DrawsChart] = field(default_factory=list)
    placed: list[Placed] = field(default_factory=list)
    faults: dict[str, None] = field(default_factory=dict)  # why some are missing

    def at(self, place: str) -> list[Placed]:
        return [each for each in self.placed if each.place == place]

    def add(self, place: str, make: Callable[..., Chart | DrawsChart | None], *arguments: Any) -> bool:
        """Returns whether there was no fault."""
        try:
            with np.errstate(all="ignore"):
                chart = make(*arguments)
        except ODDITIES as error:
            if str(error) not in self.faults:
                logger.warning("could not draw all of %s: %s", self.name, error)
            self.faults[str(error)] = None
            return False
        if chart:
            self.placed.append(Placed(place, len(self.charts), chart.title, chart.caption))
            self.charts.append(chart)
        return True


def star_charts(fit: StarFit, completeness: Sequence[dict[str, Any]] = ()) -> StarCharts:
    """With the star's rows of completeness.csv, if it has any."""
    page = StarCharts(fit.name)
    if not (data := fit.observations):
        return page
    if isinstance(data.astrometry, RelativeAstrometry):
        _of_images(page, fit, data.astrometry)
    elif data.astrometry:
        _of_transits(page, fit)
    if len(data) and not fit.eclipsing:
        _of_velocities(page, fit, completeness)
    if data.photometry:
        _of_fluxes(page, fit)
    if fit.draws:
        page.add("draws", draws_chart, fit)
    return page


def _of_velocities(page: StarCharts, fit: StarFit, completeness: Sequence[dict[str, Any]]) -> None:
    if not (fit.draws and page.add("data", (fitted := velocities.VelocityCharts(fit)).against_time)):
        page.add("data", velocities.as_read, fit)
        return
    for planet in range(fitted.model.planets):
        page.add(f"orbit {planet + 1}", fitted.fold, planet)
    page.add("periods", periods.periodogram, fit, fitted.model)
    page.add("periods", periods.k_limits, fit, completeness)


def _of_fluxes(page: StarCharts, fit: StarFit) -> None:
    light = LightCharts(fit)
    if fit.eclipsing:
        page.add("orbit 1", light.fold)
        if len(fit.observations or ()):
            page.add("orbit 1", light.velocity_fold)
        for star in (1, 2):
            page.add("detail", light.eclipse, star)
    page.add("data", light.against_time)


def _of_images(page: StarCharts, fit: StarFit, images: RelativeAstrometry) -> None:
    charts = ImagedCharts(fit, images)
    page.add(_add_orbits(page, fit, charts.orbit), charts.arc)
    page.add("sky", charts.against_time)


def _of_transits(page: StarCharts, fit: StarFit) -> None:
    if not fit.astrometric:
        page.add("data", transits_as_read, fit)
        return
    charts = GaiaCharts(fit)
    page.add(_add_orbits(page, fit, charts.orbit), charts.against_time)
    page.add("sky", charts.path)
    page.add("periods", periods.sky_periodogram, fit)


def _add_orbits(page: StarCharts, fit: StarFit, orbit: Callable[[int], Chart]) -> str:
    """Returns the place of the first, where its data go too."""
    seen = seen_orbits(fit)
    for planet in seen:
        page.add(f"orbit {planet + 1}", orbit, planet)
    return f"orbit {seen[0] + 1}" if seen else "sky"
