"""What is known beforehand of the size of an orbit on the sky: a prior of its own, or Kepler's third law."""

import math
from typing import NamedTuple

import numpy as np

from fit.astrometry.geometry import Epicycles, total_mass
from fit.astrometry.priors import SkyPriors
from fit.model.parameters import Parameters
from fit.model.part import Part
from fit.runtime.arrays import Array, namespace
from fit.spec.priors import Prior, Terms

_WALL = 1e-3  # of a bound


class Weight(NamedTuple):
    log: Array  # (lane,)
    tension: Array  # (row, lane): half the sum of its squares is roughly minus that. It guides the sparse route's moves

    def times(self, other: "Weight") -> "Weight":
        """With an `other` factor."""
        return Weight(self.log + other.log, namespace(self.log, other.log).concat([self.tension, other.tension]))


class DerivedPrior(Part):
    """On a positive quantity that is no coordinate. Its bounds are steep walls, which leave an optimiser a way back."""

    terms: Terms
    low: Array
    high: Array
    median: Array
    log_width: Array

    @classmethod
    def of(cls, prior: Prior) -> "DerivedPrior":
        """With the density of `prior`."""
        below, median, above = prior.quantile(np.array([0.16, 0.5, 0.84]))
        numbers = prior.low, prior.high, median, math.log(above / below) / 2
        return cls(Terms(*np.array(prior.terms())), *np.array(numbers))

    def of_logarithm(self, value: Array) -> Weight:
        """The density of the logarithm of `value` (lane,)."""
        xp = namespace(value)
        allowed = xp.clip(value, self.low, self.high)
        outside = xp.log(value / allowed) / _WALL
        log = self.terms.log_density(allowed) + xp.log(allowed) - 0.5 * outside**2
        return Weight(log, xp.stack([xp.log(value / self.median) / self.log_width, outside]))


class AxisPrior(Part):
    """A prior on the semi-major axis, in the place of the log-uniform one on the period."""

    prior: DerivedPrior
    log_ratio: Array

    @classmethod
    def of(cls, priors: SkyPriors) -> "AxisPrior | None":
        """That of `priors`, if they have one."""
        if priors.axis is None:
            return None
        periods = priors.orbit.period
        return cls(DerivedPrior.of(priors.axis), np.log(2 / 3 * math.log(periods.high / periods.low)))

    def weigh(self, axis: Array) -> Weight:
        """Orbits of each `axis` (lane,), in au."""
        weight = self.prior.of_logarithm(axis)
        return weight._replace(log=weight.log + self.log_ratio)


class SizePrior(Part):
    @property
    def deviates(self) -> int:
        """How many standard normal coordinates it needs, after those of the orbit."""
        return 0

    def weigh(self, orbit: Epicycles, parameters: Parameters, deviates: Array) -> Weight:
        """The density of ln a0 of `orbit`, given the other `parameters` and its own `deviates`."""
        raise NotImplementedError

    def exact(self) -> "SizePrior":
        """Its twin with no emulator."""
        return self


class Photocentre(SizePrior):
    prior: DerivedPrior

    def weigh(self, orbit: Epicycles, parameters: Parameters, deviates: Array) -> Weight:
        return self.prior.of_logarithm(orbit.axis)


class ThirdLaw(SizePrior):
    mass: DerivedPrior
    axis: AxisPrior | None

    def weigh(self, orbit: Epicycles, parameters: Parameters, deviates: Array) -> Weight:
        axis = orbit.axis / parameters["parallax"][0]
        return self.given(axis, total_mass(axis, parameters.orbits.frequency[0]), 3.0)

    def given(self, axis: Array, mass: Array, slope: Array | float) -> Weight:
        """For an `axis` in au, at which the `mass` that has the prior grows as this power, `slope`."""
        weight = self.mass.of_logarithm(mass)
        weight = weight._replace(log=weight.log + namespace(axis).log(slope))
        return weight if self.axis is None else weight.times(self.axis.weigh(axis))


def mass_share_wall(share: Array) -> Weight:
    """The wall that keeps a companion's `share` (lane,) of the total mass below one."""
    beyond = namespace(share).maximum(share - 1, 0) / _WALL
    return Weight(-0.5 * beyond**2, beyond[None])


def size_of(priors: SkyPriors) -> SizePrior:
    """Under these `priors`."""
    if priors.imaged and priors.mass:
        return ThirdLaw(DerivedPrior.of(priors.mass), AxisPrior.of(priors))
    return Photocentre(DerivedPrior.of(priors.orbit.k))
