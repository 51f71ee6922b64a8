"""A star's velocities as arrays of a padded size. Epochs come first and lanes last."""

from dataclasses import replace

import numpy as np

from fit.model.indicators import activity_basis
from fit.model.offsets import MeanErrors, OffsetPriors
from fit.model.part import Part
from fit.model.star_priors import StarPriors
from fit.runtime.arrays import Array
from fit.runtime.padding import pad, shape_key
from fit.spec.observations import Observations
from fit.stats.quantiles import median


class Epochs(Part):
    """What a signal may depend on, besides its parameters."""

    time: Array  # (epoch, 1): days from the reference time
    indicators: Array  # (epoch, indicator): standardised, and zero where not measured
    stepped: Array  # (epoch, 1): one after the step in the zero point, for the instrument that has it


class VelocityData(Epochs):
    velocity: Array  # (epoch, 1), from `medians`
    variance: Array  # (epoch, 1)
    member: Array  # (epoch, instrument): one-hot, and zero in padding
    averaging: Array  # (instrument, epoch): rows of weights that sum to one
    medians: Array  # (instrument, 1): of each one's velocities
    mean_errors: MeanErrors

    @classmethod
    def of(cls, observations: Observations, priors: StarPriors, epochs: int) -> "VelocityData":
        """`observations`, padded to so many `epochs`, with the offsets' part of `priors`."""
        index, instruments = observations.instrument_index, shape_key(observations)[1]
        medians = np.array([median(observations.rv[index == j]) for j in range(len(priors.offsets))])
        member = pad(np.eye(instruments)[index], epochs)
        terms, step = priors.activity_terms, priors.step
        stepped = (observations.instrument == step.instrument) & (observations.time > step.after) if step else 0 * index
        variance = observations.with_activity([term.indicator for term in terms if term.form != "slow"]).variance()
        data = cls(
            time=pad(observations.time - priors.reference_time, epochs)[:, None],
            indicators=pad(pad(activity_basis(observations, terms), epochs), priors.activity_rows, axis=1),
            stepped=pad(stepped, epochs)[:, None],
            velocity=pad(observations.rv - medians[index], epochs)[:, None],
            variance=pad(variance, epochs, 1.0)[:, None],
            member=member,
            averaging=member.T,
            medians=pad(medians, instruments)[:, None],
            mean_errors=MeanErrors(member, member, OffsetPriors.of(priors.offsets, medians, instruments)),
        )
        return data.weighted(1 / (observations.error**2 + median(observations.error) ** 2))

    @property
    def offset_priors(self) -> OffsetPriors:
        return self.mean_errors.prior

    def weighted(self, weights: np.ndarray) -> "VelocityData":
        """The same posterior, with offsets standardised about the means under these `weights` (epoch,)."""
        averaging = self.member.T * pad(weights, len(self.time))
        averaging = averaging / np.maximum(averaging.sum(axis=1, keepdims=True), 1e-300)
        square = averaging**2
        errors = MeanErrors(square @ self.variance, square.sum(axis=1, keepdims=True), self.offset_priors)
        return replace(self, averaging=averaging, mean_errors=errors)

    def first(self, epochs: int) -> "VelocityData":
        """Cut to so many `epochs`."""
        names = "time", "indicators", "stepped", "velocity", "variance", "member"
        cut = {name: getattr(self, name)[:epochs] for name in names}
        return replace(self, averaging=self.averaging[:, :epochs], **cut)
