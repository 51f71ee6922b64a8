"""Where a fit's draws put things on the sky, for plots and predictions. Offsets are (east, north), in mas."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from emulate import EXACT
from fit.astrometry.geometry import in_plane
from fit.astrometry.projections import STAR_TERMS, Projections
from fit.errors import InputError
from fit.model.parameters import Orbits
from fit.model.signals.keplerian import Keplerians
from fit.result import StarFit

ELEMENTS = "period", "tp", "e", "omega", "incl_deg", "node_deg", "a0_mas"


def sky_orbit(time: ArrayLike, elements: Mapping[str, ArrayLike]) -> np.ndarray:
    """(2, orbit, time): the star's offsets east and north from the centre of mass at each `time`.

    `elements` has period, tp, e, omega, incl_deg, node_deg and a0_mas, as in a fit's draws, each (orbit,). With the
    axis of the relative orbit as a0_mas, the companion is at minus these offsets from the star.
    """
    period, tp, e, omega, incl, node, size = np.broadcast_arrays(*(np.atleast_1d(elements[key]) for key in ELEMENTS))
    times, ones = np.atleast_1d(np.asarray(time, dtype=float)), np.ones((1, len(e)))
    orbits = Orbits(1 / period * ones, (times[0] - tp) / period * ones, e * ones, ones, 0 * ones)
    x, y = map(np.asarray, in_plane(Keplerians(EXACT), orbits, times - times[0]))
    flat = size * (x + 1j * y).T * np.exp(1j * omega)
    place = (flat.real + 1j * np.cos(np.radians(incl)) * flat.imag) * np.exp(1j * np.radians(node))
    return np.array([place.imag.T, place.real.T])


def sky_offsets(fit: StarFit, time: ArrayLike, planet: int | None = None, draws: ArrayLike | None = None) -> np.ndarray:
    """(2, draw, time): the offsets east and north at each `time` of what the astrometry of `fit` measures.

    That is Gaia's photocentre from the centre of mass, or the imaged companion from its star. It is summed over the
    orbits, unless one `planet` is picked, from 1. `draws` picks among the flattened draws; by default, all.
    """
    values = _picked(fit, draws)
    total = np.zeros((2, len(values["parallax"]), np.size(time)))
    count = values["period"].shape[1]
    if planet is not None and not 1 <= planet <= count:
        raise InputError(f"the fit's planets are 1 to {count}, not {planet}")
    for n in range(count) if planet is None else [planet - 1]:
        seen = ~np.isnan(values["a0_mas"][:, n])
        if seen.any():
            total[:, seen] += sky_orbit(time, {name: values[name][seen, n] for name in ELEMENTS})
    return -total if fit.priors["astrometry"]["kind"] == "relative" else total


class ScanFit(NamedTuple):
    """Gaia's transits, and what one draw makes of each. All in mas."""

    transits: Projections
    star: np.ndarray  # from the position, proper motion, parallax and any acceleration
    orbits: np.ndarray

    @property
    def residual(self) -> np.ndarray:
        return self.transits.position - self.star - self.orbits


def scan_fit(fit: StarFit, draw: int | None = None) -> ScanFit:
    """For one `draw`, among the flattened ones, of a `fit` of Gaia's positions. By default, the best."""
    draws = [best_draw(fit) if draw is None else draw]
    values = _picked(fit, draws)
    assert fit.observations is not None
    assert fit.observations.astrometry is not None
    transits = Projections.of(fit.observations.astrometry)
    east, north = sky_offsets(fit, transits.time, draws=draws)[:, 0]
    star = transits.star_basis() @ np.array([values[name][0] for name in STAR_TERMS])
    return ScanFit(transits, star, east * transits.east + north * transits.north)


def best_draw(fit: StarFit) -> int:
    """The place among the flattened draws of `fit` of the likeliest in the leading mode."""
    return int(np.where(fit.draws["mode"] == 0, fit.draws["log_likelihood"], -np.inf).argmax())


def _picked(fit: StarFit, draws: ArrayLike | None) -> dict[str, np.ndarray]:
    if not fit.astrometric:
        raise InputError(f"the fit of {fit.name} has no astrometry")
    count, index = fit.draws["mode"].size, slice(None) if draws is None else np.atleast_1d(draws)
    wanted = fit.draws.keys() & {*ELEMENTS, *STAR_TERMS}
    return {name: fit.draws[name].reshape(count, *fit.draws[name].shape[2:])[index] for name in wanted}
