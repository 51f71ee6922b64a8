"""The sparse route's way to an imaged orbit with velocities that show only a short arc of it.

The images lead. They fix the shape of the velocities' curve, whose amplitude is then linear. Its sign is the node.
"""

import math
from dataclasses import replace

import numpy as np

from fit.astrometry.geometry import Epicycles, projected_axis, total_mass
from fit.astrometry.positions import JITTER
from fit.astrometry.priors import SkyPriors
from fit.astrometry.sizes import AxisPrior, DerivedPrior, SizePrior, ThirdLaw, Weight, mass_share_wall
from fit.model.coordinates import Coordinates
from fit.model.parameters import TURN, Orbits, Parameters
from fit.model.part import static
from fit.model.posterior import Posterior
from fit.model.velocities import PointFit, Velocities
from fit.runtime.arrays import Array, namespace
from fit.spec.priors import Prior

_TAILS = 0.6  # a deviate z stands for sinh(0.6 z)/0.6, so that a skewed posterior stays within reach


class FollowingVelocities(SizePrior):
    law: ThirdLaw
    k: DerivedPrior
    velocities: Velocities
    weights: Array  # (epoch, 1)
    lead: Array  # the velocities' reference time, from that of the images
    # The velocities' other parameters, about their posterior with no images:
    coordinates: Coordinates
    mean: Array  # (coordinate, 1)
    root: Array  # (coordinate, deviate)
    log_volume: Array
    of_star: bool = static()  # whether the mass that has a prior is the star's

    @classmethod
    def of(
        cls, priors: SkyPriors, k: Prior, rest: Posterior, draws: Parameters, guide: PointFit, lead: float
    ) -> "FollowingVelocities":
        """Under `priors` and that on `k`, beside the `rest` of the velocities' model, which has these `draws`.

        `guide` weights the velocities, and `lead` is as for the class.
        """
        assert priors.mass is not None
        points, free, term = rest.points(draws), rest.coordinates.free, rest.likelihood.velocities
        standardised = np.ptp(points, axis=0) == 0
        root = np.linalg.cholesky(np.atleast_2d(np.cov(points.T)) * 1.001 + np.diag(standardised + 1e-18))
        spread, weights = np.eye(free.size)[:, free], np.zeros((len(term.data.time), 1))
        weights[: len(guide.weights), 0] = guide.weights
        return cls(
            ThirdLaw(DerivedPrior.of(priors.mass), AxisPrior.of(priors)),
            DerivedPrior.of(k),
            term,
            weights,
            np.asarray(lead),
            rest.coordinates,
            spread @ points.mean(axis=0)[:, None],
            spread @ root,
            np.log(np.diag(root)).sum(),
            priors.mass_of == "star_mass",
        )

    @property
    def deviates(self) -> int:
        return 1 + self.root.shape[1]

    def exact(self) -> "FollowingVelocities":
        return replace(self, velocities=self.velocities.exact())

    def weigh(self, orbit: Epicycles, parameters: Parameters, deviates: Array) -> Weight:
        return self.joined(orbit, parameters, deviates)[1]

    def joined(self, orbit: Epicycles, parameters: Parameters, deviates: Array) -> tuple[Parameters, Weight]:
        """The joint model's parameters and their weight, for the `orbit`, `parameters` and `deviates` of `weigh`."""
        xp, term, data = namespace(deviates), self.velocities, self.velocities.data
        stretched = xp.sinh(_TAILS * deviates) / _TAILS
        rest, log_prior = self.coordinates.decode(self.mean + self.root @ stretched[1:])
        (node, longitude), (frequency, anomaly, e, *_) = orbit.node_and_longitude(), parameters.orbits
        omega = longitude + np.pi - TURN * anomaly
        unit = Orbits(frequency, anomaly + frequency * self.lead, e, xp.cos(omega), xp.sin(omega))
        axis = orbit.axis / parameters["parallax"][0]
        relative_k = axis * xp.sqrt(1 - orbit.cos_incl**2 + 1e-14) / projected_axis(unit)[0]  # K, for a star of no mass

        curve, others = term.keplerians.velocity(unit, data.time), term.predict(rest, data)
        centred = curve - data.member @ (data.offset_priors.free * (data.averaging @ curve))
        precision = self.weights[:, 0] @ centred**2 + (3 / relative_k) ** 2
        k = self.weights[:, 0] @ (centred * (data.velocity - others)) / precision + stretched[0] / xp.sqrt(precision)
        evaluation = term.evaluate(rest, others + k * curve)
        offsets = data.member @ (evaluation.parameters["offset"] - data.medians)
        tension = xp.sqrt(self.weights) * (data.velocity - others - k * curve - offsets)

        size = xp.abs(k) + 1e-300
        share, total = size / relative_k, total_mass(axis, frequency[0])
        kept = xp.maximum(1 - share, 1e-6)
        mass = total * kept if self.of_star else total
        law = self.law.given(axis, mass, (1 + 2 * kept) / kept if self.of_star else 3.0)
        log_draw = (xp.log(xp.cosh(_TAILS * deviates)) + deviates**2 / 2 + math.log(TURN) / 2).sum(axis=0)
        log_draw += self.log_volume - xp.log(precision) / 2
        log = evaluation.log_density + log_prior + self.k.of_logarithm(size).log - xp.log(2 * size) + log_draw

        own = unit._replace(k_cos=k * unit.k_cos, k_sin=k * unit.k_sin)
        orbits = Orbits(*(xp.concat(pair) for pair in zip(own, rest.orbits, strict=True)))
        sky = {"cos_incl": orbit.cos_incl, "node": node + np.pi * (k < 0), "mass": mass}
        given = {name: parameters[name] for name in (JITTER, "parallax")}
        joint = rest.set(orbits=orbits, **given, **{name: values[None] for name, values in sky.items()})
        return joint, Weight(log, tension).times(law).times(mass_share_wall(share))
