"""The seam for a new kind of data."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self

from fit.model.key import ModelKey
from fit.model.layout import Block
from fit.model.parameters import Parameters
from fit.model.part import Part
from fit.model.star_priors import StarPriors
from fit.runtime.arrays import Array


class Evaluation(NamedTuple):
    """What a model makes of a sampler's parameters."""

    parameters: Parameters  # with the physical offsets added
    log_likelihood: Array  # (lane,)
    log_offset_density: Array  # (lane,): that of any standardised terms, which depends on the whole model

    @property
    def log_density(self) -> Array:
        return self.log_likelihood + self.log_offset_density


class Term(Part):
    """One data set's factor of the likelihood. A subclass needs `log_likelihood`; its fields are arrays.

    It sees the parameters of all terms, so that another kind of data can share the velocities' orbits.
    """

    # Whether it is arithmetic alone, and needs no offset. It then leaves the velocities their fast kernel and routes.
    self_contained: ClassVar[bool] = False

    def blocks(self, priors: StarPriors, key: ModelKey) -> Sequence[Block]:
        """The parameters that it adds, for a star with these `priors`, in the model that `key` names."""
        return []

    def log_likelihood(self, parameters: Parameters) -> Array:
        """(lane,). It must work whether `parameters` hold NumPy's arrays or JAX's."""
        raise NotImplementedError

    def evaluate(self, parameters: Parameters) -> Evaluation:
        """For a sampler's `parameters`. A term that standardises some of its own has their density to add."""
        log_likelihood = self.log_likelihood(parameters)
        return Evaluation(parameters, log_likelihood, 0 * parameters["jitter"][0])

    def cost(self, planets: int) -> float:
        """What it adds to `Target.cost`, with so many `planets`."""
        return 0.0

    def exact(self) -> Self:
        """Its twin with no emulator, against which every fit is checked."""
        return self
