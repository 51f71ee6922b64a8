"""What astrometry adds to the catalogues' rows, alone or with velocities."""

import numpy as np

from fit.astrometry.elements import SUN, Values, on_one_side, true_masses
from fit.astrometry.geometry import total_mass
from fit.astrometry.paths import ELEMENTS, sky_orbit
from fit.astrometry.positions import JITTER, Scatter
from fit.astrometry.posterior import SkyStar
from fit.model.parameters import TURN, nearest_image
from fit.result import CERTAIN, Cells
from fit.summary.masses import EARTHS_A_JUPITER
from fit.summary.rows import Estimate, PositionOutlierRow
from fit.summary.tables import LIMIT, angle_estimate

_SEEN = 2.5  # errors: what the weakest sixth of an orbit's draws must show in the positions
_PLAIN = 6.0  # errors: an orbit that shows so much is sure to be seen


def is_seen(star: SkyStar, scatter: Scatter, values: Values, n: int) -> bool:
    """Whether the positions of `star`, with this `scatter`, show orbit `n` of `values`, and do not only allow it."""
    if np.isnan(values["a0_mas"][:, n]).mean() > 0.5:
        return False
    if star.priors.imaged:
        return True
    return bool(np.percentile(_signal_to_noise(star, scatter, values, n), 16) > _SEEN)


def mass_limit(star: SkyStar, scatter: Scatter, values: Values, n: int) -> float | None:
    """In Earths: the positions of `star`, with this `scatter`, would show orbit `n` of `values` were it any heavier.

    The draws' own tail would give only the odds against an orbit that is face on, whatever the positions.
    """
    if "mass_mearth" not in values or (parallax := float(np.quantile(values["parallax"], 1 - LIMIT))) <= 0:
        return None
    face_on = {name: values[name] * 0 + value for name, value in (("incl_deg", 0), ("a0_mas", 1))}
    axis = _PLAIN / np.quantile(_signal_to_noise(star, scatter, {**values, **face_on}, n), 1 - LIMIT) / parallax
    shown = true_masses(values["period"][:, [n]], axis, star.priors.mass)["mass_mearth"]
    return float(max(np.median(shown), np.quantile(values["mass_mearth"][:, n], LIMIT)))


def _signal_to_noise(star: SkyStar, scatter: Scatter, values: Values, n: int) -> np.ndarray:
    """For some of the draws, of what the star's own terms cannot take up."""
    rows, some = star.rows, slice(None, None, max(len(values["parallax"]) // 128, 1))
    east, north = sky_orbit(rows.time, {name: values[name][some, n] for name in ELEMENTS})
    positions, signal = star.positions(scatter, bool(values["accel_ra"].any())), east * rows.east + north * rows.north
    weights, projector = positions.weights[: len(rows.time)], positions.projector[:, : len(rows.time)]
    return np.sqrt(np.maximum(signal**2 @ weights - np.sum((signal @ projector.T) ** 2, axis=1), 1e-300))


def orbit_cells(star: SkyStar, scatter: Scatter, values: Values, n: int, row: Cells) -> Cells:
    """What the `row` of orbit `n` gains from the leading `values` of `star`, which leave this `scatter`.

    If the positions do not show it, that is only a limit on its mass.
    """
    known, conditional = ~np.isnan(values["a0_mas"][:, n]), str(row.get("conditional") or "")
    if not is_seen(star, scatter, values, n):
        if star.priors.imaged or row.get("mass_mearth") or not (limit := mass_limit(star, scatter, values, n)):
            return {}
        return {"mass_limit_mearth": limit, "conditional": _joined(conditional, "mass_limit_mearth: if it is dark")}

    own = {name: column[known] if column.ndim == 1 else column[known, n] for name, column in _of_orbit(values).items()}
    cells, p_node = _angle_cells(own, halved="k" not in own)
    quantities: dict[str, np.ndarray] = {name: own[name] for name in ("incl_deg", "a0_mas", "a_au") if name in own}
    if "mass_mearth" in own:
        units = {"mass_mearth": 1.0, "mass_mjup": EARTHS_A_JUPITER, "mass_msun": SUN}
        quantities |= {name: own["mass_mearth"] / unit for name, unit in units.items()}
    assumed = None
    if star.priors.imaged:
        quantities["total_mass_msun"] = own["total_mass"]
        if "k" not in own and star.priors.mass_of == "star_mass":
            assumed = "all: if the companion adds little to the star's mass"
    elif "photocentre_share" in own and (own["photocentre_share"] < 1).any():
        quantities["photocentre_share"] = own["photocentre_share"]
    else:
        assumed = f"{'incl_deg, ' * ('k' in own)}masses: if the companion is dark"
        if not (own["parallax"] > 0).all():
            assumed = assumed if "k" in own else "masses: none, since the parallax may be zero"
        else:
            axis = own["a0_mas"] / own["parallax"]
            quantities["astrometric_mass_function_msun"] = np.asarray(total_mass(axis, 1 / own["period"]))
    for name, draws in quantities.items():
        cells |= Estimate.of(draws).cells(name)
    node = "node_deg, omega_star_deg, tc: if this is the ascending node; else the angles are 180° more"
    return cells | {"p_node": p_node, "conditional": _joined(conditional, node if p_node < CERTAIN else None, assumed)}


def star_cells(star: SkyStar, values: Values, scatter: Scatter, orbit: bool) -> Cells:
    """For stars.csv, from the leading `values` of `star`, which leave this `scatter`, and have an `orbit` or not."""
    accelerated = "accel_ra" in values and bool(values["accel_ra"].any())
    model = " and ".join(["orbit"] * orbit + ["acceleration"] * accelerated) or "single"
    cells: Cells = {"astrometry": model, "n_positions": len(star.rows.time)}
    names = ["parallax", *[JITTER] * bool(values[JITTER].any())]
    if star.priors.imaged:
        cells = {"astrometry": "imaged", "n_positions": len(star.rows.time) // 2}
    else:
        names += ["pmra", "pmdec", *["accel_ra", "accel_dec"] * accelerated]
        cells["n_position_outliers"] = int(np.sum(scatter.inlier < 0.5))
    for name in names:
        cells |= Estimate.of(values[name]).cells(name)
    return cells


def outlier_rows(star: SkyStar, scatter: Scatter, residual: np.ndarray) -> list[Cells]:
    """For the transits of `star` that `scatter` more likely than not discounts, with each one's `residual` (row,)."""
    rows = star.rows
    return [
        PositionOutlierRow(
            time=float(rows.time[i]),
            position=float(rows.position[i]),
            err=float(rows.variance[i] ** 0.5),
            residual=float(residual[i]),
            p_outlier=float(1 - scatter.inlier[i]),
        ).cells()
        for i in np.flatnonzero(scatter.inlier < 0.5)
    ]


def _of_orbit(values: Values) -> Values:
    names = *ELEMENTS, "tc", "k", "a_au", "mass_mearth", "photocentre_share", "parallax", "total_mass"
    return {name: values[name] for name in names if name in values}


def _angle_cells(own: Values, halved: bool) -> tuple[Cells, float]:
    """Those of one node, since a median across both would describe neither; and that node's probability."""
    node, eccentric = np.radians(own["node_deg"]), own["e"] > 0
    side = on_one_side(node, np.ones(len(node), bool), halved)
    cells = angle_estimate(node[side]).cells("node_deg")
    if (p_node := 0.5 if halved else float(side.mean())) < CERTAIN:
        oriented = side & (eccentric if (side & eccentric).sum() >= 20 else ~eccentric)
        oriented = oriented if oriented.any() else side
        cells |= angle_estimate(own["omega"][oriented]).cells("omega_star_deg")
        for name, draws in ("tp", oriented), ("tc", side):
            cells |= Estimate.of(_in_one_cycle(own[name][draws], own["period"][draws])).cells(name)
    return cells, p_node


def _in_one_cycle(times: np.ndarray, period: np.ndarray) -> np.ndarray:
    middle = np.median(times)
    turns = np.angle(np.exp(1j * TURN * (times - middle) / period).sum()) / TURN
    return np.asarray(nearest_image(times, middle + turns * np.median(period), period))


def _joined(*conditions: str | None) -> str | None:
    return "; ".join(filter(None, conditions)) or None
