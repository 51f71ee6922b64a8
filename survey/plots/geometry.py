"""The draws of an eclipsing binary's geometry."""

import numpy as np

from fit import StarFit
from survey.plots.chains import trace_grid
from survey.plots.curves import flat_draws, select
from survey.plots.eclipse_curves import require_solution
from survey.plots.pairs import Group, corner_plot, shifted, varies
from survey.plots.style import BLUE, COLOURS, VERMILION, Figure, literal

_LABELS = {
    "r_sum": "r₁ + r₂",
    "r_ratio": "r₂/r₁",
    "incl_deg": "i (deg)",
    "ecosw": "e cos ω",
    "esinw": "e sin ω",
    "t_ratio": "T₂/T₁",
    "third_light": "Third light",
}
_LINES = ("solid", "dashed", "dotted", "dashdot")


def geometry_corner(fit: StarFit, other: StarFit | None = None, labels: tuple[str, str] | None = None) -> Figure:
    """The radii, the orbit's tilt and shape, the temperature ratio and the third light, with each solution apart.

    Args:
        fit: An eclipsing binary's result, from `fit_one` or from a run.
        other: A second fit, to draw dashed beneath it. The solutions of each are then pooled.
        labels: What to call the two. By default, their models, or their samplers if the models are the same.
    """
    require_solution(fit)
    draws = flat_draws(fit)
    if other is None:
        modes, counts = np.unique(draws["mode"], return_counts=True)
        groups = [
            Group(
                f"solution {mode} ({share:.0%})" if len(modes) > 1 else "",
                select(draws, draws["mode"] == mode),
                COLOURS[n % len(COLOURS)],
                share,
                _LINES[n % len(_LINES)],
            )
            for n, (mode, share) in enumerate(zip(modes, counts / counts.sum(), strict=True))
        ]
    else:
        require_solution(other)
        column = "model" if fit.summary["model"] != other.summary["model"] else "sampler"
        first, second = map(literal, labels or (str(fit.summary[column]), str(other.summary[column])))
        groups = [Group(second, flat_draws(other), VERMILION, line="dashed"), Group(first, draws, BLUE)]
    columns = {label: [_first_band(group.draws[name], 1) for group in groups] for name, label in _LABELS.items()}
    varying = {label: parts for label, parts in columns.items() if varies(np.concatenate(parts))}
    return corner_plot(groups, varying, literal(fit.name, 40))


def geometry_traces(fit: StarFit) -> Figure:
    draws, panels = fit.draws, []
    for name, symbol in (("period", "P"), ("t0", "t0")):
        origin, label = shifted(draws[name], symbol, "d")
        panels.append((label, draws[name] - origin))
    panels += [(label, _first_band(draws[name], 2)) for name, label in _LABELS.items()]
    panels += [("q", draws["q"]), ("L₂/L₁", _first_band(draws["light_ratio"], 2)), ("ln L", draws["log_likelihood"])]
    return trace_grid(panels)[0]


def _first_band(values: np.ndarray, axes: int) -> np.ndarray:
    """Of `values` that have a passband after so many `axes`; others are returned as they are."""
    return values[..., 0] if values.ndim > axes else values
