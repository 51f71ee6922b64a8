"""Signals that are a known curve times a coefficient."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from emulate import ForwardModel
from fit.model.data import Epochs
from fit.model.key import ModelKey
from fit.model.layout import Block
from fit.model.parameters import Parameters
from fit.model.scalars import ZERO, OptionalScalar, Scalars
from fit.model.signals.base import Signal
from fit.model.star_priors import StarPriors
from fit.runtime.arrays import Array
from fit.spec.priors import Prior


class Linear(Signal):
    """A subclass has one block, of this `name`, and a `basis`. It then runs in the fused kernel."""

    name: ClassVar[str]

    def basis(self, epochs: Epochs) -> Array:
        """(epoch, coefficient), at `epochs`."""
        raise NotImplementedError

    def predict(self, parameters: Parameters, epochs: Epochs) -> Array:
        return self.basis(epochs) @ parameters[self.name]

    def directions(self, parameters: Parameters, epochs: Epochs, blocks: Sequence[Block]) -> np.ndarray:
        return np.asarray(self.basis(epochs))[:, [not variable.prior.fixed for variable in blocks[0].variables()]]


class Trend(Linear):
    """A model without a trend has it fixed at zero, so that both share a kernel."""

    name = "trend"

    def blocks(self, priors: StarPriors, key: ModelKey) -> Sequence[Block]:
        return [OptionalScalar(self.name, priors.trend if key.trend else ZERO, probability=key.trend * priors.p_trend)]

    def basis(self, epochs: Epochs) -> Array:
        return epochs.time


class Activity(Linear):
    """A velocity for each standard deviation of each indicator."""

    name = "activity"

    @classmethod
    def for_star(cls, priors: StarPriors, forward: ForwardModel) -> Self | None:
        return cls() if priors.activity_rows else None

    def blocks(self, priors: StarPriors, key: ModelKey) -> Sequence[Block]:
        rows = priors.activity_rows
        return [Scalars(self.name, priors.activity, padding=rows - len(priors.activity))] if rows else []

    def basis(self, epochs: Epochs) -> Array:
        return epochs.indicators


class Single(Linear):
    """One coefficient, which only some models have."""

    @classmethod
    def prior(cls, priors: StarPriors) -> Prior | None:
        """Its own among `priors`."""
        raise NotImplementedError

    @classmethod
    def for_star(cls, priors: StarPriors, forward: ForwardModel) -> Self | None:
        return cls() if cls.prior(priors) or priors.padded else None

    def blocks(self, priors: StarPriors, key: ModelKey) -> Sequence[Block]:
        prior = self.prior(priors)
        return [Scalars(self.name, prior or ZERO)] if prior or priors.padded else []


class Curvature(Single):
    """Of the trend: a velocity for each day squared."""

    name = "curvature"

    @classmethod
    def prior(cls, priors: StarPriors) -> Prior | None:
        return priors.curvature

    def basis(self, epochs: Epochs) -> Array:
        return epochs.time**2


class ZeroPointStep(Single):
    name = "step"

    @classmethod
    def prior(cls, priors: StarPriors) -> Prior | None:
        return priors.step_size

    def basis(self, epochs: Epochs) -> Array:
        return epochs.stepped
