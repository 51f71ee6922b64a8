"""The draws of a fit with astrometry: the columns of its corner plots, and its traces."""

import numpy as np

from fit import InputError, StarFit
from fit.summary.masses import EARTHS_A_JUPITER, GM_EARTH, GM_SUN
from survey.plots.chains import trace_grid
from survey.plots.curves import Draws, flat_draws, leading_draws
from survey.plots.pairs import Group, about_its_centre, corner_plot, shifted, varies
from survey.plots.style import BLUE, Figure, literal
from survey.summaries import velocity_unit

_OF_THE_STAR = {
    "parallax": "Parallax\n(mas)",
    "pmra": "μ east\n(mas/yr)",
    "pmdec": "μ north\n(mas/yr)",
    "accel_ra": "Accel. east\n(mas/yr²)",
    "accel_dec": "Accel. north\n(mas/yr²)",
    "total_mass": "Total mass\n(M☉)",
    "astrometric_jitter": "Jitter\n(mas)",
}
_STELLAR = 80  # Jupiters


def motion_corner(fit: StarFit) -> Figure:
    """The star's own parameters: its parallax and jitter, and from Gaia its proper motion and any acceleration.

    Args:
        fit: The result of a star with astrometry, from `fit_one` or from a run.
    """
    draws = leading_draws(fit)
    if not fit.astrometric:
        raise InputError(f"{fit.name} has no astrometry to plot")
    columns = {label: [values] for label, values in _star_values(draws).items()}
    return corner_plot([Group("", draws, BLUE)], columns, f"{literal(fit.name, 40)}, the star")


def sky_corner(groups: list[Group], planet: int, title: str) -> Figure:
    """Of a `planet`, counted from 0, that has an orbit on the sky in each of the `groups`."""
    pooled = {name: np.concatenate([group.draws[name] for group in groups]) for name in groups[0].draws}
    own = {name: pooled[name][:, planet] for name in ("period", "e", "omega", "incl_deg", "node_deg", "a0_mas")}
    node, omega = own["node_deg"], np.degrees(own["omega"])
    if "k" not in pooled:
        turn = 180 * _at_far_node(node)
        node, omega, title = node + turn, omega + turn, f"{title}\nΩ and ω may both be 180° more"
    sizes = [(own["period"], "P", "d"), (own["a0_mas"], "a₀", "mas")]
    if "mass_mearth" in pooled and np.isfinite(mass := pooled["mass_mearth"][:, planet]).all():
        stellar = np.median(mass) > _STELLAR * EARTHS_A_JUPITER
        sizes.append(
            (mass * GM_EARTH / GM_SUN, "Mass", "M☉") if stellar else (mass / EARTHS_A_JUPITER, "Mass", "Jupiters")
        )
    columns = dict(_scaled(*size) for size in sizes) | {"e": own["e"], "i (deg)": own["incl_deg"]}
    columns["Ω (deg)"] = about_its_centre(node)
    columns["ω, star (deg)"] = about_its_centre(np.where(own["e"] > 0, omega, np.nan))
    ends = np.cumsum([len(group.draws["mode"]) for group in groups])[:-1]
    shown = {label: np.split(values, ends) for label, values in columns.items() if varies(values[np.isfinite(values)])}
    return corner_plot(groups, shown, title)


def sky_traces(fit: StarFit) -> Figure:
    draws, panels = fit.draws, dict[str, np.ndarray]()
    for n in range(flat_draws(fit)["period"].shape[1]):
        sizes = [("period", f"P{n + 1}", "d"), ("a0_mas", f"a₀ of {n + 1}", "mas")]
        sizes += [("k", f"K{n + 1}", velocity_unit(fit.summary.get("rv_unit")))] * ("k" in draws)
        panels |= dict(_scaled(draws[name][..., n], symbol, unit) for name, symbol, unit in sizes)
        panels |= {f"e{n + 1}": draws["e"][..., n], f"i{n + 1} (deg)": draws["incl_deg"][..., n]}
    panels = {label: values for label, values in panels.items() if np.isfinite(values).any()}
    return trace_grid([*(panels | _star_values(draws) | {"ln L": draws["log_likelihood"]}).items()])[0]


def _star_values(draws: Draws) -> dict[str, np.ndarray]:
    """By label, those that vary."""
    names = (name for name in _OF_THE_STAR if name in draws and varies(draws[name]))
    return {_OF_THE_STAR[name]: draws[name] for name in names}


def _scaled(values: np.ndarray, symbol: str, unit: str) -> tuple[str, np.ndarray]:
    """A label, and the `values` to draw under it: in the logarithm if they span a factor of five."""
    if not np.isfinite(values).all():
        return f"{symbol} ({unit})", values
    low, high = np.percentile(values, [1, 99])
    if high > 5 * low > 0:
        return f"log₁₀ {symbol} ({unit})", np.log10(values)
    origin, label = shifted(values, symbol, unit) if high - low < 1e-3 * high else (0.0, f"{symbol} ({unit})")
    return label, values - origin


def _at_far_node(node: np.ndarray) -> np.ndarray:
    """Which draws of `node`, in degrees, lie opposite the mean line of nodes, taken from 0 to 180."""
    line = np.angle(np.nansum(np.exp(2j * np.radians(node)))) / 2 % np.pi
    return np.cos(np.radians(node) - line) < 0
