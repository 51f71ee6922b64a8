"""The seam for a new kind of data."""

from collections.abc import Sequence
from typing import NamedTuple, Self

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
    log_offset_density: Array  # (lane,): that of the standardised offsets, which depends on the whole model

    @property
    def log_density(self) -> Array:
        return self.log_likelihood + self.log_offset_density


class Term(Part):
    """One data set's factor of the likelihood. A subclass needs `log_likelihood`; its fields are arrays.

    It sees the parameters of all terms, so that another kind of data can share the velocities' orbits.
    """

    def blocks(self, priors: StarPriors, key: ModelKey) -> Sequence[Block]:
        """The parameters that it adds, for a star with these `priors`, in the model that `key` names."""
        return []

    def log_likelihood(self, parameters: Parameters) -> Array:
        """(lane,). It must work whether `parameters` hold NumPy's arrays or JAX's."""
        raise NotImplementedError

    def exact(self) -> Self:
        """Its twin with no emulator, against which every fit is checked."""
        return self
