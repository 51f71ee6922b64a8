"""The draws that astronomers quote of an orbit on the sky: its angles, its times, and the masses."""

from collections.abc import Mapping

import numpy as np

from fit.astrometry.geometry import Epicycles, total_mass
from fit.astrometry.posterior import SkyStar
from fit.model.parameters import TURN, Orbits, Parameters, conjunction_anomaly, nearest_image
from fit.model.planets import Planets
from fit.spec.priors import Prior
from fit.summary import masses

Values = Mapping[str, np.ndarray]  # each (draw, ...)
SUN = masses.GM_SUN / masses.GM_EARTH  # in Earths


def orbit_elements(
    star: SkyStar, shapes: Orbits, orbit: Epicycles, leading: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Each (draw, 1), for the `orbit` of `star` with these `shapes`, whose `leading` draws (draw,) set the epochs.

    Positions cannot tell the two nodes apart, so `rng` gives each draw one of them.
    """
    node, longitude = map(np.asarray, orbit.node_and_longitude())
    turned = np.pi * ~on_one_side(node, leading, halved=True)
    # An imaged companion is opposite the star, whose ω it is.
    node, omega = node + turned, longitude + turned - TURN * shapes.anomaly[0] + np.pi * star.priors.imaged
    unit = shapes._replace(k_cos=np.cos(omega)[None], k_sin=np.sin(omega)[None])
    block = Planets((star.priors.orbit,), star.reference_time, star.baseline, 1.0)
    values = block.to_named(Parameters({"orbits": unit}), leading)
    period, e, other = values["period"], values["e"], rng.permutation(np.arange(len(node)) % 2)[:, None]
    omega = np.where(e > 0, values["omega"] + np.pi * other, values["omega"]) % TURN
    tp = values["tp"] + np.where(e > 0, 0.0, period * other / 2)
    tc = nearest_image(tp + conjunction_anomaly(e, np.cos(omega), np.sin(omega)) * period, values["tc"], period)
    return {
        "period": period,
        "e": e,
        "omega": omega,
        "tp": np.where(e > 0, tp, tc),
        "tc": np.asarray(tc),
        "incl_deg": np.degrees(np.arccos(orbit.cos_incl))[:, None],
        "node_deg": np.degrees(node[:, None] + np.pi * other) % 360,
        "a0_mas": np.asarray(orbit.axis)[:, None],
    }


def on_one_side(node: np.ndarray, leading: np.ndarray, halved: bool) -> np.ndarray:
    """Which of `node` (draw,), in radians, lie at the quoted end of the line of nodes of the `leading` draws.

    That is the end with more draws or, if they are `halved` between the two, the one from 0 to 180°.
    """
    line = np.angle(np.exp(2j * node[leading]).sum()) / 2 % np.pi
    near = np.cos(node - line) > 0
    return near if halved or near[leading].mean() >= 0.5 else ~near


def true_masses(period: np.ndarray, star_axis: np.ndarray | float, star_mass: Prior | None) -> dict[str, np.ndarray]:
    """mass_mearth and a_au, for draws (draw, planet) of `period` and of the star's own axis in au, `star_axis`.

    There are none without a prior on the `star_mass`.
    """
    if star_mass is None:
        return {}
    star = star_mass.quantile(np.random.default_rng(0).random((len(period), 1)))  # a function of the draws alone
    companion = masses.minimum_mass(np.asarray(total_mass(np.asarray(star_axis), 1 / period)), star)
    return {"mass_mearth": companion * SUN, "a_au": masses.semi_major_axis(period, star + companion)}
