"""A star's velocities as arrays of a padded size. Epochs come first and lanes last."""

from dataclasses import replace

import numpy as np

from fit.model.offsets import MeanErrors, OffsetPriors
from fit.model.part import Part
from fit.model.star_priors import StarPriors
from fit.runtime.arrays import Array
from fit.runtime.padding import pad, shape_key
from fit.spec.observations import Observations


class Epochs(Part):
    """What a signal may depend on, besides its parameters."""

    time: Array  # (epoch, 1): days from the reference time
    indicators: Array  # (epoch, indicator): standardised, and zero where not measured


class VelocityData(Epochs):
    velocity: Array  # (epoch, 1), from `medians`
    variance: Array  # (epoch, 1)
    member: Array  # (epoch, instrument): one-hot, and zero in padding
    averaging: Array  # (instrument, epoch): rows of weights that sum to one
    medians: Array  # (instrument, 1): of each one's velocities
    offset_priors: OffsetPriors

    @classmethod
    def of(cls, observations: Observations, priors: StarPriors, epochs: int) -> "VelocityData":
        """`observations`, padded to so many `epochs`, with the offsets' part of `priors`."""
        index, instruments = observations.instrument_index, shape_key(observations)[1]
        medians = np.array([np.median(observations.rv[index == j]) for j in range(len(priors.offsets))])
        member = pad(np.eye(instruments)[index], epochs)
        data = cls(
            time=pad(observations.time - priors.reference_time, epochs)[:, None],
            indicators=pad(observations.standardised_activity(), epochs),
            velocity=pad(observations.rv - medians[index], epochs)[:, None],
            variance=pad(observations.variance(), epochs, 1.0)[:, None],
            member=member,
            averaging=member.T,
            medians=pad(medians, instruments)[:, None],
            offset_priors=OffsetPriors.of(priors.offsets, medians, instruments),
        )
        return data.weighted(1 / (observations.error**2 + np.median(observations.error) ** 2))

    @property
    def mean_errors(self) -> MeanErrors:
        square = self.averaging**2
        return MeanErrors(square @ self.variance, square.sum(axis=1, keepdims=True), self.offset_priors)

    def weighted(self, weights: np.ndarray) -> "VelocityData":
        """The same posterior, with offsets standardised about the means under these `weights` (epoch,)."""
        averaging = self.member.T * pad(weights, len(self.time))
        return replace(self, averaging=averaging / np.maximum(averaging.sum(axis=1, keepdims=True), 1e-300))

    def first(self, epochs: int) -> "VelocityData":
        """Cut to so many `epochs`."""
        cut = {name: getattr(self, name)[:epochs] for name in ("time", "indicators", "velocity", "variance", "member")}
        return replace(self, averaging=self.averaging[:, :epochs], **cut)
