"""The seam for a new kind of signal."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from emulate import ForwardModel
from fit.model.data import Epochs
from fit.model.key import ModelKey
from fit.model.layout import Block
from fit.model.parameters import Parameters
from fit.model.part import Part
from fit.model.star_priors import StarPriors
from fit.runtime.arrays import Array


class Signal(Part):
    """Something that adds to the velocities. A subclass needs `blocks` and `predict`; its fields are arrays."""

    @classmethod
    def for_star(cls, priors: StarPriors, forward: ForwardModel) -> Self | None:
        """The signal for a star with these `priors`, or None if it has none. `forward` solves Kepler's equation."""
        return cls()

    def blocks(self, priors: StarPriors, key: ModelKey) -> Sequence[Block]:
        """Its parameters, for a star with these `priors`, in the model that `key` names."""
        raise NotImplementedError

    def predict(self, parameters: Parameters, epochs: Epochs) -> Array:
        """Velocities (epoch, lane) at `epochs`. It must work whether `parameters` hold NumPy's arrays or JAX's."""
        raise NotImplementedError

    def exact(self) -> Self:
        """Its twin with no emulator, against which every fit is checked."""
        return self

    def directions(self, parameters: Parameters, epochs: Epochs, blocks: Sequence[Block]) -> np.ndarray:
        """(epoch, column): how the curve at `epochs` can still change from that of `parameters`, which have one lane.

        The scan lets these adjust to a trial planet. `blocks` are the signal's own.
        """
        curve = self.predict(parameters, epochs)
        columns: list[Array] = [np.zeros((len(epochs.time), 0))]
        for block in blocks:
            for row, variable in enumerate(block.variables()):
                if not variable.prior.fixed:
                    nudged = np.array(parameters[block.name])
                    nudged[row] += 1e-6 * np.ptp(variable.prior.quantile(np.array([0.25, 0.75])))
                    columns.append(self.predict(parameters.set(**{block.name: nudged}), epochs) - curve)
        return np.hstack(columns)
