"""The instruments' zero points.

A sampler does not move an offset itself, but its distance in standard errors from the value that best fits the rest
of the model. That removes its correlation with long orbits, and its funnel with jitter.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from emulate.compiling import stored
from fit.model import bijectors
from fit.model.layout import Block, Guide, Named, Transform, Variable
from fit.model.parameters import Parameters
from fit.model.scalars import ZERO, Scalars
from fit.runtime.arrays import Array, namespace
from fit.spec.priors import Prior

STANDARDISED = "standardised_offset"
_WIDE = Prior.of("normal", mean=0, sd=10)


@dataclass(frozen=True)
class Offsets(Block):
    """Its value is standardised. Users see `physical`, which a term works out along with its likelihood."""

    physical: Scalars
    name = STANDARDISED

    def variables(self) -> list[Variable]:
        return [Variable(ZERO) if prior.fixed else Variable(_WIDE, guide_only=True) for prior in self.physical.padded]

    def coordinates(self, guide: Guide) -> tuple[list[bijectors.Row], Transform]:
        rows = [bijectors.fixed(0) if prior.fixed else bijectors.plain(3.0) for prior in self.physical.padded]
        return rows, Transform()

    def start(self) -> np.ndarray:
        return np.zeros((len(self.physical.padded), 1))

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return self.physical.shapes()

    def defaults(self) -> dict[str, np.ndarray]:
        return self.physical.defaults()

    def to_named(self, parameters: Parameters, leading: np.ndarray) -> dict[str, np.ndarray]:
        return self.physical.to_named(parameters, leading)

    def from_named(self, named: Named) -> dict[str, Array]:
        return self.physical.from_named(named)

    def log_prior(self, named: Named) -> Array:
        return self.physical.log_prior(named)

    def stored(self) -> dict[str, object]:
        return self.physical.stored()


class OffsetPriors(NamedTuple):
    """Each (instrument, 1), relative to the instrument's median velocity. `free` is 0 if fixed, and in padding."""

    free: Array
    mean: Array
    precision: Array
    low: Array
    high: Array
    constant: Array

    @classmethod
    def of(cls, priors: Sequence[Prior], medians: np.ndarray, size: int) -> "OffsetPriors":
        """For instruments with these `priors` and `medians`, padded to `size`."""
        rows: list[tuple] = []
        for prior, zero in zip(priors, medians, strict=True):
            terms = prior.terms()
            mean, low, high = (prior.low if prior.fixed else terms.mean) - zero, prior.low - zero, prior.high - zero
            rows.append((not prior.fixed, mean, terms.inverse_sd**2, low, high, terms.constant))
        rows += [(0.0, 0.0, 0.0, -math.inf, math.inf, 0.0)] * (size - len(rows))
        return cls(*np.array(rows, dtype=float).T[:, :, None])


class MeanErrors(NamedTuple):
    """Each (instrument, 1): how well an instrument's weighted mean and its prior fix its offset."""

    stated: Array  # the mean's variance from the errors alone
    share: Array  # of the squared jitter, in that variance
    prior: OffsetPriors

    def offsets(self, mean: Array, standardised: Array, jitter: Array) -> tuple[Array, Array]:
        """The offsets, and the log density (lane,) of `standardised`.

        `mean` is each instrument's mean of what the signals leave, and `jitter` its jitter.
        """
        xp, prior, (best, variance) = namespace(mean), self.prior, self._best(mean, jitter)
        offset = xp.where(prior.free > 0, best + standardised * xp.sqrt(variance), prior.mean)
        allowed = xp.clip(offset, prior.low, prior.high)
        # A wall much steeper than the posterior, where an infinite one would leave the optimiser no way back.
        outside = (offset - allowed) * 30
        log_prior = prior.constant + 0.5 * (
            xp.log(variance) - (offset - prior.mean) ** 2 * prior.precision - outside**2 / variance
        )
        return allowed, stored(prior.free * log_prior).sum(axis=0)

    def standardised(self, mean: Array, offset: Array, jitter: Array) -> Array:
        """What `offsets` turns into this `offset`, given the same `mean` and `jitter`."""
        best, variance = self._best(mean, jitter)
        return self.prior.free * (offset - best) / variance**0.5

    def _best(self, mean: Array, jitter: Array) -> tuple[Array, Array]:
        of_mean = self.stated + self.share * jitter**2 + (1 - self.prior.free)
        variance = 1 / (1 / of_mean + self.prior.precision)
        return (mean / of_mean + self.prior.mean * self.prior.precision) * variance, variance
