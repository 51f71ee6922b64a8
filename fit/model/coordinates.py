"""Unbounded, nearly Gaussian coordinates for a layout, and the prior in them."""

import numpy as np

from emulate.compiling import stored
from fit.model import bijectors
from fit.model.bijectors import Bijector
from fit.model.layout import Guide, Layout, Transforms
from fit.model.offsets import STANDARDISED
from fit.model.parameters import Parameters
from fit.model.part import Part
from fit.runtime.arrays import Array
from fit.spec.priors import Prior


class Coordinates(Part):
    """One bijector for all rows, since a kernel pays for each loop; then each block's own transform."""

    rows: Bijector
    transforms: Transforms

    @classmethod
    def around(cls, layout: Layout, guide: Guide) -> "Coordinates":
        """For the blocks of `layout`, fitted to the posterior near `guide`."""
        parts = [block.coordinates(guide) for block in layout]
        transforms = Transforms.of(layout, parts)
        if not any(row.width for rows, _ in parts for row in rows):
            # Optimiser and samplers need one coordinate. A fixed offset ignores its own, so that can be it.
            parts[transforms.names.index(STANDARDISED)][0][0] = bijectors.signed(Prior.of("normal", mean=0, sd=1))
        return cls(Bijector.stack([row for rows, _ in parts for row in rows]), transforms)

    @property
    def free(self) -> np.ndarray:
        return np.asarray(self.rows.width)[:, 0] > 0

    def decode(self, x: Array) -> tuple[Parameters, Array]:
        """The parameters and the log prior density (lane,) of coordinates `x` (row, lane)."""
        values, log_slope = self.rows.decode(x)
        values = stored(values)
        log_prior = stored(log_slope + self.rows.terms.log_density(stored(self.transforms.stated(values))))
        parameters, rest = self.transforms.decode(values)
        return parameters, log_prior.sum(axis=0) + rest

    def decode_free(self, points: np.ndarray) -> tuple[Parameters, Array]:
        """`decode`, for a sampler's `points` (point, dimension)."""
        x = np.zeros((self.free.size, len(points)))
        x[self.free] = points.T
        with np.errstate(all="ignore"):
            return self.decode(x)

    def encode(self, parameters: Parameters) -> np.ndarray:
        """The coordinates (row, lane) nearest to `parameters` that the priors allow."""
        return self.rows.encode(self.transforms.encode(parameters))
