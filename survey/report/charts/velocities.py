"""Velocities against time, beside the noise and the indicators, and against phase."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from fit import Observations, StarFit
from fit.model.signals.not_planets import PREFIX
from fit.summary.kinds import BINARY, orbit_kinds, orbit_name
from fit.summary.vetting import SECURE_MODE_WEIGHT
from survey.plots.curves import Draws, LeadingMode, flat_draws, select, thinned
from survey.plots.ranges import is_telling
from survey.report.charts import spec
from survey.report.charts.indicators import indicator_panels
from survey.report.charts.spec import Axis, Band, Chart, Curves, Fold, Group, Guides, Line, Orbit, Panel, Points, Rows
from survey.report.packing import Numbers
from survey.summaries import velocity_unit

DRAWS = 128
BAND = "median, 68% and 95%"
_RIVALS, _RIVAL_CYCLES = 12, 30
_NOISE_TIMES, _NOISE_REACH = 1200, 8  # the most steps in all, and to either side of an epoch
_PHASE_BINS, _FEWEST_TO_BIN = 12, 60


def velocity_rows(data: Observations, component: np.ndarray, is_outlier: np.ndarray | None = None) -> Rows:
    """By instrument. Star 2 of a binary has hollow markers."""
    stars = (1, 2)[: 1 + data.double_lined]
    names = ["velocities"] if data.instruments == ["default"] else data.instruments
    groups = [
        Group.numbered(name + f", star {star}" * data.double_lined, number, star == 2)
        for number, name in enumerate(names)
        for star in stars
    ]
    group = Numbers(data.instrument_index * len(stars) + component - 1)
    discounted = None if is_outlier is None else np.flatnonzero(is_outlier)
    return Rows(groups, group, spec.times(data.time), data.time_zero, data.time_system, discounted)


class Measurements:
    """A star's velocities as a fit sees them, for any panel."""

    def __init__(self, data: Observations, component: np.ndarray, scatter: np.ndarray, is_outlier: np.ndarray) -> None:
        self.rows, self.unit = velocity_rows(data, component, is_outlier), velocity_unit(data.unit)
        self._data, self._scatter, self._is_outlier = data, scatter, is_outlier
        self._stars = [component == star for star in np.unique(component)]
        self._bars = spec.measured(data.error, data.error), spec.measured(scatter, data.error)

    def points(self, values: np.ndarray, fold: Fold | None = None, amplitude: float = 0.0) -> Points:
        """Those that say little of a curve of this `amplitude` are faint."""
        telling = np.zeros(len(values), bool)
        for own in self._stars:  # a binary's fainter star is not noise
            telling[own] = is_telling(self._scatter[own], self._is_outlier[own], amplitude)
        faint = np.flatnonzero(~telling)
        return Points(self.rows, spec.measured(values, self._data.error), fold, *self._bars, faint=faint)

    def residuals(self, values: np.ndarray, fold: Fold | None = None) -> Panel:
        return Panel(Axis("Residual", self.unit), [spec.ZERO, self.points(values, fold)], 8)


def orbit_of(name: str, reference: float, *elements: np.ndarray) -> Orbit:
    """From draws of the period, the time of conjunction, e, ω and K."""
    period, conjunction, e, omega, k = elements
    frequency, turns = (Numbers.of(values, 1e5) for values in (1 / period, (reference - conjunction) / period % 1))
    return Orbit(name, frequency, turns, Numbers(e, 1e-4), Numbers(omega, 1e-4), Numbers.of(k, 1e4))


def as_read(fit: StarFit) -> Chart:
    data = fit.observations
    assert data is not None
    rows = velocity_rows(data, data.component)
    points = Points(rows, spec.measured(data.rv, data.error), error=spec.measured(data.error, data.error))
    panels = [Panel(Axis("Velocity", velocity_unit(data.unit)), [points]), *indicator_panels(fit, rows)]
    return Chart("Velocities", "The data as they were read.", spec.time_axis(data.time), panels)


class VelocityCharts:
    """Those of a `fit` that has draws, and no eclipses."""

    def __init__(self, fit: StarFit) -> None:
        self.fit, self.reference = fit, float(fit.summary.get("reference_time") or 0)

    @cached_property
    def model(self) -> LeadingMode:
        return LeadingMode(self.fit, DRAWS)

    @cached_property
    def _seen(self) -> Measurements:
        return Measurements(self.model.data, self.model.component, self.model.scatter, self.model.is_outlier)

    @cached_property
    def _orbits(self) -> dict[int, list[Orbit]]:
        """Of the leading mode, by the star that they move."""
        return {star: list(self._orbits_of(self.model.draws, star)) for star in self.model.stars}

    def _orbits_of(self, draws: Draws, star: int) -> Iterator[Orbit]:
        kinds = orbit_kinds(self.fit.tables)
        for prefix in ("", PREFIX):
            if f"{prefix}period" not in draws:
                continue
            columns = (draws[prefix + name].T for name in ("period", "tc", "e", "omega", "k"))
            for n, (*shape, k) in enumerate(zip(*columns, strict=True)):
                name = orbit_name(kinds, n + 1) if n < len(kinds) and not prefix else "a signal that is no planet"
                yield orbit_of(name, self.reference, *shape, -draws["k2"] if (star, n, prefix) == (2, 0, "") else k)

    def _polynomial(self, draws: Draws, zero: np.ndarray) -> list[Numbers]:
        return [Numbers.of(term) for term in (zero, *(draws[name] for name in ("trend", "curvature") if name in draws))]

    def against_time(self) -> Chart:
        model, seen = self.model, self._seen
        amplitude = np.median(model.draws["k"][:, : model.planets].sum(axis=1))
        layers: list[spec.Layer] = [*self._rivals(), *self._leading(), *self._step()]
        layers.append(seen.points(model.velocity, amplitude=amplitude))
        noise = list(self._noise())
        panels = [Panel(Axis("Velocity", seen.unit), layers), *noise, seen.residuals(model.residual)]
        caption = "Offsets, steps and activity terms are subtracted. Pale bars add the jitter to the stated errors."
        caption += " The curve is of the leading period mode alone." * bool(model.planets)
        if noise or (self.fit.summary.get("noise") == "nightly" and not model.is_hypothetical):
            caption += " The correlated noise is left out of the curve, and is taken out of the residuals."
        caption += " It is drawn near the data, with its 68% band." * bool(noise)
        indicators = list(indicator_panels(self.fit, seen.rows))
        title = "Velocities" + " and activity indicators" * bool(indicators)
        return Chart(title, caption, spec.time_axis(model.data.time), panels + indicators)

    def _leading(self) -> Iterator[Curves]:
        model = self.model
        if model.is_hypothetical:
            yield Curves(self.reference, [], self._polynomial(model.draws, np.zeros(len(model.draws["mode"]))))
            return
        for star, orbits in self._orbits.items():
            polynomial = self._polynomial(model.draws, model.zero(model.draws, star))
            yield Curves(self.reference, orbits, polynomial, label=BAND, dashed=star == 2)

    def _rivals(self) -> Iterator[Curves]:
        """Single orbits, where no one period stands out."""
        model, draws = self.model, flat_draws(self.fit)
        if not model.is_hypothetical and np.mean(draws["mode"] == 0) >= SECURE_MODE_WEIGHT:
            return
        slow = (model.data.baseline / draws["period"] <= _RIVAL_CYCLES).all(axis=1)
        draws = thinned(select(draws, slow & (model.is_hypothetical | (draws["mode"] > 0))), _RIVALS)
        label = "orbits not ruled out" if model.is_hypothetical else "orbits of other periods"
        for star in model.stars if len(draws["mode"]) else ():
            polynomial = self._polynomial(draws, model.zero(draws, star))
            yield Curves(self.reference, list(self._orbits_of(draws, star)), polynomial, label=label, apart=True)

    def _step(self) -> Iterator[Guides]:
        if step := self.fit.priors.get("step_between"):
            middle = (step["after"] + step["before"]) / 2
            yield Guides([middle], f"step in {step['instrument']}", spec.GREEN, dashed=True)

    def _noise(self) -> Iterator[Panel]:
        """Where it lasts beyond a night. The line has a gap wherever its times are too far apart to follow it."""
        model, scales = self.model, {"short_timescale": 1, "rotation_period": 1 / 6, "gp_period": 1 / 6}
        steps = [share * np.median(model.draws[name]) for name, share in scales.items() if name in model.draws]
        if not steps or model.is_hypothetical:
            return
        time, step = model.data.time, min(steps) / 2
        grid, places = np.unique(np.concatenate([time, _times_near(time, step)]), return_inverse=True)
        noise = model.correlated_noise(grid)
        mean, sd, gaps = noise.mean(axis=0), noise.std(axis=0), np.flatnonzero(np.diff(grid) > 1.5 * step) + 1
        x = spec.times(np.insert(grid, gaps, grid[gaps]))
        low, middle, high = (Numbers.of(np.insert(mean + sign * sd, gaps, np.nan), 300) for sign in (-1, 0, 1))
        layers: list[spec.Layer] = [Band(x, low, high, spec.PINK), Line(x, middle, "correlated noise", spec.PINK)]
        layers.append(self._seen.points(model.residual + mean[places[: len(time)]]))
        yield Panel(Axis("Velocity less the curve", self._seen.unit), layers, 10)

    def fold(self, planet: int) -> Chart:
        """`planet` counts from 0."""
        model, kinds = self.model, orbit_kinds(self.fit.tables)
        row: dict[str, Any] = self.fit.tables["planets"][planet]
        period, time = row["period"], model.data.time
        # The ephemeris may be far from the data, where the draws have drifted apart.
        fold = Fold(row["tc"] + period * np.round((np.median(time) - row["tc"]) / period), period)
        alone = model.residual + np.median(model.at_data(partial(model.planet, planet, time)), axis=0)
        layers: list[spec.Layer] = [
            Curves(self.reference, [self._orbits[star][planet]], fold=fold, label=BAND, dashed=star == 2)
            for star in (model.stars if kinds[planet] == BINARY else (1,))
        ]
        layers.append(self._seen.points(alone, fold, row["k"]))
        kept = is_telling(model.scatter, model.is_outlier)
        if kept.sum() >= _FEWEST_TO_BIN and row["k"] < 3 * np.median(model.scatter[kept]) and kinds[planet] != BINARY:
            layers.append(_binned(((time[kept] - fold.epoch) / period + 0.5) % 1, alone[kept], model.scatter[kept]))
        caption = "At the median period, with the rest of the model subtracted, including any correlated noise."
        title = f"Velocities folded on {orbit_name(kinds, planet + 1)}"
        x = Axis("Phase from conjunction", limits=(-0.5, 0.5))
        return Chart(title, caption, x, [Panel(Axis("Velocity", self._seen.unit), layers, 15)])


def _times_near(time: np.ndarray, step: float) -> np.ndarray:
    """Multiples of `step`. If there are too many, those that are nearest to an epoch."""
    outwards = np.array(sorted(range(-_NOISE_REACH, _NOISE_REACH + 1), key=abs))
    cells, first = np.unique(outwards[:, None] + np.rint(time / step), return_index=True)
    return step * cells[np.argsort(first)[:_NOISE_TIMES]]


def _binned(turns: np.ndarray, values: np.ndarray, scatter: np.ndarray) -> Points:
    cell, weights = (turns * _PHASE_BINS).astype(int), scatter**-2.0
    total = np.bincount(cell, weights)
    x, y = (np.bincount(cell, weights * each)[total > 0] / total[total > 0] for each in (turns - 0.5, values))
    rows = Rows([Group("weighted means", spec.INK, 1, hollow=True)])  # a ring would mean an outlier
    return Points(rows, Numbers.of(y), Numbers.of(x), Numbers.of(total[total > 0] ** -0.5), size=4.5)
