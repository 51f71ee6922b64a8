"""Positions as a term of the velocities' likelihood."""

from dataclasses import replace
from typing import Self

import numpy as np

from emulate import EXACT
from emulate.compiling import stored
from fit.astrometry.elements import SUN, true_masses
from fit.astrometry.geometry import axis_at, in_plane, projected_axis, total_mass
from fit.astrometry.model import DEVIATES
from fit.astrometry.positions import JITTER, Positions
from fit.astrometry.priors import SkyPriors
from fit.astrometry.projections import STAR_TERMS
from fit.astrometry.sizes import AxisPrior, mass_share_wall
from fit.astrometry.sums import over_rows
from fit.model.parameters import Orbits, Parameters
from fit.model.part import static
from fit.model.signals.keplerian import Keplerians
from fit.model.term import Evaluation, Term
from fit.runtime.arrays import Array, namespace
from fit.summary.masses import minimum_mass

SHARE = "photocentre_share"
_FACE_ON = 1e-14  # the least sin² i


class SkyTerm(Term):
    positions: Positions
    keplerians: Keplerians

    self_contained = True

    def exact(self) -> Self:
        return replace(self, keplerians=Keplerians(EXACT))

    def cost(self, planets: int) -> float:
        return len(self.positions.time) / 32 * (0.5 + planets)

    def along(self, orbit: Orbits, cos_incl: Array, node: Array) -> Array:
        """(lane, row): each row's part of K (r/a), for one `orbit` with this `cos_incl` and `node` (lane,)."""
        xp, data = namespace(node, *orbit), self.positions
        x, y = in_plane(self.keplerians, orbit, data.time)
        (cos, sin), y = stored((xp.cos(node)[:, None], xp.sin(node)[:, None])), y * cos_incl[:, None]
        return data.north * (x * cos - y * sin) + data.east * (x * sin + y * cos)

    def residual(self, parameters: Parameters) -> Array:
        """(row, lane), for `parameters`."""
        raise NotImplementedError

    def named(self, parameters: Parameters, priors: SkyPriors) -> dict[str, np.ndarray]:
        """The draws of `parameters` under `priors`. Those of orbits are (draw, slot), and NaN for any left out."""
        raise NotImplementedError


class Reflex(SkyTerm):
    """Gaia's photocentre, which every orbit of the star moves.

    It follows the star, unless a companion shines: it then moves by only a share of that.
    """

    parallax: Array  # roughly. Like the weights, it serves only to standardise the star's terms

    def evaluate(self, parameters: Parameters) -> Evaluation:
        _, residual, log_density = self._fitted(parameters)
        return Evaluation(parameters, self.positions.log_likelihood(residual, parameters[JITTER][0]), log_density)

    def residual(self, parameters: Parameters) -> Array:
        return self._fitted(parameters)[1].T

    def named(self, parameters: Parameters, priors: SkyPriors) -> dict[str, np.ndarray]:
        values = dict(zip(STAR_TERMS, np.asarray(self._fitted(parameters)[0]), strict=True))
        orbits, share = parameters.orbits, np.asarray(parameters[SHARE]).T
        axis = np.asarray(star_axis(orbits, parameters["cos_incl"])).T
        values |= _angles(parameters) | true_masses(1 / np.asarray(orbits.frequency).T, axis, priors.mass)
        return values | {"a0_mas": axis * share * values["parallax"][:, None], SHARE: share}

    def _fitted(self, parameters: Parameters) -> tuple[Array, Array, Array]:
        data, orbits, signal = self.positions, parameters.orbits, 0 * self.positions.time * parameters[JITTER].T
        sizes = stored(star_axis(orbits, parameters["cos_incl"]) / orbits.k * parameters[SHARE])[:, :, None]
        for n in range(parameters.planets):
            orbit = orbits.select(slice(n, n + 1))
            signal = signal + sizes[n] * self.along(orbit, parameters["cos_incl"][n], parameters["node"][n])
        overlap = self.parallax * over_rows(data.projector, signal := stored(signal))
        star, rest, log_density = data.star(overlap, parameters[DEVIATES], parameters[JITTER][0])
        return star, rest - stored(star)[STAR_TERMS.index("parallax"), :, None] * signal, log_density


class Companion(SkyTerm):
    """An imaged companion, whose orbit is the first."""

    axis: AxisPrior | None
    of_star: bool = static()  # whether the mass that has a prior is the star's, or else that of both

    def evaluate(self, parameters: Parameters) -> Evaluation:
        companion, total = self._masses(parameters)
        log_density = mass_share_wall(companion / total).log
        if self.axis is not None:
            log_density = log_density + self.axis.weigh(axis_at(total, parameters.orbits.frequency[0])).log
        log_likelihood = self.positions.log_likelihood(self.residual(parameters).T, parameters[JITTER][0])
        return Evaluation(parameters, log_likelihood, log_density)

    def residual(self, parameters: Parameters) -> Array:
        orbit = parameters.orbits.select(slice(1))
        size = axis_at(self._masses(parameters)[1], orbit.frequency[0]) * parameters["parallax"][0] / orbit.k[0]
        seen = stored(size)[:, None] * self.along(orbit, parameters["cos_incl"][0], parameters["node"][0])
        return (self.positions.position + seen).T

    def named(self, parameters: Parameters, priors: SkyPriors) -> dict[str, np.ndarray]:
        (companion, total), parallax = map(np.asarray, self._masses(parameters)), np.asarray(parameters["parallax"][0])
        others = np.where(np.arange(parameters.planets), np.nan, 0)
        axis = axis_at(total, parameters.orbits.frequency[0])
        own = {"mass_mearth": companion * SUN, "a_au": axis, "a0_mas": axis * parallax}
        values = {name: np.asarray(draws)[:, None] + others for name, draws in own.items()}
        return values | _angles(parameters, others) | {"parallax": parallax, "total_mass": total}

    def _masses(self, parameters: Parameters) -> tuple[Array, Array]:
        """The companion's, and that of both."""
        orbit, mass = parameters.orbits.select(slice(1)), parameters["mass"][0]
        function = total_mass(star_axis(orbit, parameters["cos_incl"]), orbit.frequency)[0]
        if not self.of_star:
            return (function * mass**2) ** (1 / 3), mass
        companion = minimum_mass(function, mass, namespace(function))
        return companion, mass + companion


def star_axis(orbits: Orbits, cos_incl: Array) -> Array:
    """In au, of the star's own part of `orbits` with each `cos_incl`."""
    return orbits.k * projected_axis(orbits) / namespace(cos_incl).sqrt(1 - cos_incl**2 + _FACE_ON)


def _angles(parameters: Parameters, blanks: np.ndarray | float = 0.0) -> dict[str, np.ndarray]:
    incl, node = np.degrees(np.arccos(parameters["cos_incl"])).T, np.degrees(parameters["node"]).T % 360
    return {"incl_deg": incl + blanks, "node_deg": node + blanks, JITTER: np.asarray(parameters[JITTER][0])}
