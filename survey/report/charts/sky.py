"""What the charts of astrometry share. On the sky, north is up and east is to the left."""

from collections.abc import Sequence

import numpy as np

from fit import StarFit
from survey.plots.sky_draws import Shape, ellipses, positions_of, shapes
from survey.report.charts import spec
from survey.report.charts.spec import Axis, Chart, Group, Line, Panel, Points, Rows
from survey.report.packing import Numbers

DRAWS = 24


def strokes(curves: np.ndarray, step: float, label: str = "", colour: int = spec.INK, dashed: bool = False) -> Line:
    """One line with gaps, from `curves` (x and y, stroke, point)."""
    x, y = np.pad(curves, [(0, 0), (0, 0), (0, 1)], constant_values=np.nan).reshape(2, -1)
    return Line(Numbers(x, step), Numbers(y, step), label, colour, dashed, thin=True)


def shape_strokes(shape: Shape, curves: np.ndarray, step: float) -> Line:
    """Circular and eccentric draws differ in colour and in dashes."""
    circular = shape.name == "circular"
    return strokes(curves, step, shape.label, spec.VERMILION if circular else spec.BLUE, circular)


def whole_orbits(fit: StarFit, planet: int) -> tuple[list[Line], np.ndarray]:
    """Of a `planet`, counted from 0; and two corners that hold most of them."""
    drawn = [(shape, ellipses(fit, planet, shape.some(DRAWS))) for shape in shapes(fit, planet)]
    every = np.concatenate([curves for _, curves in drawn], axis=1)
    # A few vast orbits would shrink the rest to a dot.
    ends = np.column_stack([np.percentile(every.min(2), 15, axis=1), np.percentile(every.max(2), 85, axis=1)])
    return [shape_strokes(shape, curves[..., ::4], np.ptp(ends, axis=1).max() / 3000) for shape, curves in drawn], ends


def on_the_sky(title: str, caption: str, held: np.ndarray, layers: Sequence[spec.Layer]) -> Chart:
    """Its axes hold the points in `held`, which is (east and north, point)."""
    margin = 0.06 * np.ptp(held, axis=1).max()
    east, north = zip(held.min(axis=1) - margin, held.max(axis=1) + margin, strict=True)
    panel = Panel(Axis("North", "mas", limits=north), layers, 21, equal=True)
    return Chart(title, caption, Axis("East", "mas", limits=east, reverse=True), [panel])


def centre(label: str) -> Points:
    return Points(Rows([Group(label, spec.ORANGE, 2)]), Numbers(np.zeros(1)), Numbers(np.zeros(1)), size=6)


def position_rows(fit: StarFit, label: str, time: np.ndarray, discounted: np.ndarray | None = None) -> Rows:
    data = positions_of(fit)
    return Rows([Group(label, spec.INK)], None, spec.times(time), data.time_zero, data.time_system, discounted)


def with_bars(rows: Rows, values: np.ndarray, error: np.ndarray, scatter: np.ndarray) -> Points:
    """Against time."""
    y, dark, pale = (spec.measured(each, error) for each in (values, error, scatter))
    return Points(rows, y, error=dark, scatter=pale, faint=rows.discounted)
