"""A sample of the draws themselves, for the reader to plot any quantity against any other."""

from collections.abc import Iterator

import numpy as np

from fit import StarFit
from fit.summary.kinds import orbit_kinds, orbit_name
from survey.plots.curves import Draws, flat_draws, thinned
from survey.report.charts import spec
from survey.report.charts.spec import Axis, DrawsChart, Group, Quantity, Rows
from survey.report.packing import Numbers
from survey.summaries import velocity_unit

_DRAWS = 300
_SPEED = "the unit of the velocities"
_QUANTITIES = {
    "r_sum": ("Summed radii", ""),
    "r_ratio": ("Radius ratio", ""),
    "period": ("Period", "d"),
    "k": ("K", _SPEED),
    "a0_mas": ("Axis on the sky", "mas"),
    "e": ("Eccentricity", ""),
    "omega": ("ω", "deg"),
    "tc": ("Conjunction", "d"),
    "t0": ("Conjunction", "d"),
    "incl_deg": ("Inclination", "deg"),
    "node_deg": ("Node", "deg"),
    "ecosw": ("e cos ω", ""),
    "esinw": ("e sin ω", ""),
    "t_ratio": ("Temperature ratio", ""),
    "third_light": ("Third light", ""),
    "light_ratio": ("Light ratio", ""),
    "k1": ("K of star 1", _SPEED),
    "k2": ("K of star 2", _SPEED),
    "q": ("Mass ratio", ""),
    "parallax": ("Parallax", "mas"),
    "total_mass": ("Total mass", "suns"),
    "offset": ("Offset", _SPEED),
    "jitter": ("Jitter", _SPEED),
    "trend": ("Trend", f"{_SPEED} a day"),
    "short_amplitude": ("Short-lived noise", _SPEED),
    "short_timescale": ("Its time scale", "d"),
    "rotation_amplitude": ("Rotation's amplitude", _SPEED),
    "rotation_period": ("Rotation period", "d"),
    "gp_amplitude": ("Process amplitude", _SPEED),
    "gp_period": ("Process period", "d"),
    "log_likelihood": ("ln L", ""),
    "delta_lnl": ("Δ ln L, as sampled less exact", ""),
}


def draws_chart(fit: StarFit) -> DrawsChart | None:
    chains, length = fit.draws["mode"].shape
    draws = thinned(flat_draws(fit) | {"chain": np.repeat(np.arange(chains), length)}, _DRAWS)
    if len(quantities := list(_quantities(fit, draws))) < 2:
        return None
    caption = f"{len(draws['mode']):,} of the {chains * length:,} kept draws. "
    if fit.summary.get("rhat"):
        caption += "Chains that agree cover the same range, and show no drift."
    else:
        caption += "They were resampled from weighted ones, so their order says nothing about convergence."
    by_chain = Rows([Group("", spec.BLUE), Group("", spec.SKY)], Numbers(draws["chain"] % 2))
    return DrawsChart("The draws", caption, quantities, _kinds(fit, draws), by_chain)


def _kinds(fit: StarFit, draws: Draws) -> Rows:
    """Other period modes would dwarf a leading one, so they wait to be asked for."""
    other = draws["mode"] > 0
    if fit.eclipsing:
        groups = [Group.numbered(f"solution {mode}", mode) for mode in range(draws["mode"].max() + 1)]
        return Rows(groups if other.any() else [Group("draws")], Numbers(draws["mode"]))
    groups = [Group("leading period mode" if other.any() else "draws")]
    groups.append(Group("other period modes", spec.ORANGE, hidden=bool(other.mean() < 0.5)))
    if draws["e"].shape[1] != 1:
        return Rows(groups, Numbers(other.astype(int)))
    groups = [Group("eccentric"), groups[1], Group("circular", spec.VERMILION, 1)]
    return Rows(groups, Numbers(np.where(other, 1, 2 * (draws["e"][:, 0] == 0))))


def _quantities(fit: StarFit, draws: Draws) -> Iterator[Quantity]:
    leading = draws["mode"] == 0
    for key, (name, unit) in _QUANTITIES.items():
        for words, values in _columns(fit, draws, key) if key in draws else ():
            known = values[np.isfinite(values)]
            if not known.size or not np.ptp(known):
                continue
            log = bool(known.min() > 0 and known.max() > 30 * known.min() and key in ("period", "k", "a0_mas"))
            # Fine enough for the leading mode, however far away the others lie.
            own = Numbers.of(values[leading], 300, log).step
            numbers = Numbers(values, own, log) if own else Numbers.of(values, 300, log)
            yield Quantity(
                Axis(name + words, unit.replace(_SPEED, velocity_unit(fit.summary.get("rv_unit"))), log), numbers
            )


def _columns(fit: StarFit, draws: Draws, key: str) -> Iterator[tuple[str, np.ndarray]]:
    """Each series of draws under this `key`, with words to tell it from the others."""
    values, data, kinds = draws[key], fit.observations, orbit_kinds(fit.tables)
    assert data is not None
    if key == "omega":  # about its mean direction, so that a cloud at zero stays whole
        middle = np.angle(np.exp(1j * values).mean(axis=0)) % (2 * np.pi)
        values = np.where(draws["e"] > 0, np.degrees(middle + (values - middle + np.pi) % (2 * np.pi) - np.pi), np.nan)
    if values.ndim == 1:
        yield "", values
    elif key in ("offset", "jitter"):
        for n in np.argsort(-np.bincount(data.instrument_index), kind="stable")[:2]:
            yield f" of {data.instruments[n]}" * (len(data.instruments) > 1), values[:, n]
    elif fit.eclipsing or values.shape[1] == 1:
        yield "", values[:, 0]
    else:
        yield from ((f" of {orbit_name(kinds, n + 1)}", values[:, n]) for n in range(len(kinds)))
