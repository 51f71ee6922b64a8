"""Activity indicators, to be shown beside the velocities."""

from collections.abc import Iterator

import numpy as np

from fit import StarFit
from fit.model.indicators import clipped
from survey.report.charts.spec import Axis, Panel, Points, Rows
from survey.report.packing import Numbers

_MOST = 8


def shown_indicators(fit: StarFit) -> dict[str, np.ndarray]:
    """About each instrument's median, by a label. Those in the model come first."""
    data = fit.observations
    assert data is not None
    fitted = {name for name, _ in fit.priors.get("activity_terms", [])}
    shown = {}
    for name in sorted(data.activity, key=lambda name: name not in fitted):
        values, known = data.activity[name].copy(), np.isfinite(data.activity[name])
        for number in np.unique(data.instrument_index[known]):
            values[data.instrument_index == number] -= np.median(values[known & (data.instrument_index == number)])
        if values[known].any():
            shown[name + ", in the model" * (name in fitted)] = values
    return dict(list(shown.items())[:_MOST])


def indicator_panels(fit: StarFit, rows: Rows) -> Iterator[Panel]:
    assert fit.observations is not None
    for label, values in shown_indicators(fit).items():
        tame = clipped(values, fit.observations.instrument_index)
        step = (np.nanmax(tame) - np.nanmin(tame)) / 1000
        points = Points(rows, Numbers(values, step), faint=np.flatnonzero(np.abs(values - tame) > step))
        yield Panel(Axis(label, "less each instrument's median"), [points], 7)
