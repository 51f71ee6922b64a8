"""All of a star's terms together."""

from dataclasses import replace
from typing import Self

import jax
import numpy as np

from fit.model.parameters import Parameters
from fit.model.part import Part
from fit.model.signals.linear import Linear
from fit.model.term import Evaluation, Term
from fit.model.velocities import PointFit, Velocities
from fit.runtime.arrays import Array

_HOST_POINTS = 16_384  # epochs × lanes at a time, which stay in the processor's cache


class Likelihood(Part):
    """The search scans the `velocities`. The optimiser, every sampler and the exact check see the `others` too."""

    velocities: Velocities
    others: tuple[Term, ...]

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.velocities, *self.others)

    @property
    def plain(self) -> bool:
        """Whether it is known to be arithmetic alone: see `Kernel`."""
        term = self.velocities
        return term.noise.padded and self.self_contained and all(isinstance(each, Linear) for each in term.signals[1:])

    @property
    def self_contained(self) -> bool:
        """Whether all `others` are."""
        return all(term.self_contained for term in self.others)

    def exact(self) -> Self:
        return type(self)(self.velocities.exact(), tuple(term.exact() for term in self.others))

    def near(self, fit: PointFit) -> Self:
        """The same posterior, with offsets standardised to suit `fit`."""
        return replace(self, velocities=self.velocities.near(fit))

    def log_likelihood(self, parameters: Parameters) -> Array:
        """(lane,), for `parameters` with physical offsets."""
        return sum(
            (term.log_likelihood(parameters) for term in self.others), self.velocities.log_likelihood(parameters)
        )

    def log_density(self, parameters: Parameters) -> Array:
        """What a sampler adds to the prior of `parameters`, whose offsets are standardised."""
        return self._evaluate(parameters).log_density

    def evaluate(self, parameters: Parameters) -> Evaluation:
        """On the host, for any number of lanes of `parameters`, whose offsets are standardised."""
        short = replace(self, velocities=self.velocities.unpadded())
        with np.errstate(all="ignore"):
            parts = [short._evaluate(parameters.take(lanes)) for lanes in short.chunks(parameters.lanes)]
        return jax.tree.map(lambda *values: np.concatenate(values, axis=-1), *parts)

    def chunks(self, lanes: int) -> list[slice]:
        """So many `lanes`, in the pieces that the host evaluates fastest."""
        # A filter runs epoch by epoch, and needs many lanes to hide Python's share of each step.
        size = (
            max(_HOST_POINTS // len(self.velocities.data.time) // 128, 4 if self.velocities.noise.correlated else 1)
            * 128
        )
        return [slice(start, start + size) for start in range(0, lanes, size)]

    def _evaluate(self, parameters: Parameters) -> Evaluation:
        physical, log_likelihood, log_standardised = self.velocities.evaluate(parameters)
        for part in (term.evaluate(physical) for term in self.others):
            log_likelihood = log_likelihood + part.log_likelihood
            log_standardised = log_standardised + part.log_offset_density
        return Evaluation(physical, log_likelihood, log_standardised)
