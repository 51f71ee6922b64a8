"""One orbit on the sky, or none, with all that is linear drawn from its Gaussian conditional.

Period, eccentricity, phase and jitter are left to search and to sample. The conditional has a Gaussian prior whose
scale is a parameter too, and the weight puts the real prior and likelihood in its place, so it only has to be near.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emulate import EXACT, ForwardModel
from emulate.compiling import stored
from fit.astrometry.geometry import Epicycles, in_plane
from fit.astrometry.positions import JITTER, Positions
from fit.astrometry.sizes import SizePrior
from fit.astrometry.sums import over_rows
from fit.model.parameters import TURN, Orbits, Parameters
from fit.model.part import Part
from fit.model.signals.keplerian import Keplerians
from fit.runtime.arrays import Array, namespace
from fit.sample.sparse.normal_equations import Cholesky, dot
from fit.spec.priors import Prior

DEVIATES = "deviates"  # of the star's terms, of the four Thiele–Innes constants, and of whatever the size needs
CONSTANTS = 4


class Completed(NamedTuple):
    """Lanes are last."""

    log_weight: Array  # the posterior, over the priors of the parameters that were given
    log_likelihood: Array
    star: Array  # (term, lane)
    residual: Array  # (row, lane)
    tension: Array  # (row, lane): besides the residuals. See `sizes.Weight`
    orbit: Epicycles | None = None


def shapes_as_orbits(frequency: Array, anomaly: Array, e: Array, scale: Array) -> Orbits:
    """From each `frequency`, `anomaly`, `e` and `scale` (lane,). The scale stands as K, and λ is zero."""
    xp = namespace(anomaly)
    rows = frequency, anomaly, e, scale * xp.cos(TURN * anomaly), -scale * xp.sin(TURN * anomaly)
    return Orbits(*(row[None] for row in rows))


class SkyModel(Part):
    positions: Positions
    keplerians: Keplerians
    size: SizePrior
    scales: Array  # the mean and standard deviation of the prior on the logarithm of the scale
    overlaps: (
        Array  # (2 × (term + 1), row): with the star's terms and the data, of a curve to the north and to the east
    )
    products: Array  # (3, row): the weights, times north², north × east and east²

    @classmethod
    def of(cls, positions: Positions, forward: ForwardModel, size: SizePrior, scales: Prior) -> "SkyModel":
        """For `positions` on the `forward` model, given the orbit's `size` and a log-normal prior on `scales`."""
        north, east, weights = map(np.asarray, (positions.north, positions.east, positions.weights))
        rows = np.vstack([positions.projector, weights * positions.position])
        products = weights * np.array([north**2, north * east, east**2])
        overlaps = np.vstack([rows * north, rows * east])
        return cls(positions, Keplerians(forward), size, np.array(scales.arguments), overlaps, products)

    def exact(self) -> "SkyModel":
        return replace(self, keplerians=Keplerians(EXACT), size=self.size.exact())

    def complete(self, parameters: Parameters) -> Completed:
        """All that follows from `parameters`, whose orbit, if any, is as `shapes_as_orbits` makes it."""
        data, jitter, deviates = self.positions, parameters[JITTER][0], parameters[DEVIATES]
        if not parameters.planets:
            star, residual, log_density = data.star(0 * deviates, deviates, jitter)
            log_likelihood = data.log_likelihood(residual, jitter)
            return Completed(log_likelihood + log_density, log_likelihood, star, residual.T, star[:0])

        xp, scale, inflation = namespace(deviates), parameters.orbits.k[0], data.inflation(jitter)
        of_star, own, further = xp.split(deviates, [data.terms, data.terms + CONSTANTS])
        x, y = in_plane(self.keplerians, parameters.orbits, data.time)
        overlaps = [part for curve in (x, y) for part in xp.split(over_rows(self.overlaps, curve), 2)]
        sums = [over_rows(self.products, each) for each in (x * x, x * y, y * y)]

        def entry(i: int, j: int) -> Array:
            mimicked = (overlaps[i][:-1] * overlaps[j][:-1]).sum(axis=0)
            return (sums[i // 2 + j // 2][i % 2 + j % 2] - mimicked) / inflation

        entries = stored({(i, j): entry(i, j) for i in range(CONSTANTS) for j in range(i + 1)})
        factor = Cholesky(lambda i, j: entries[i, j], [xp.ones(())] * CONSTANTS)
        best = factor.whitened([overlap[-1] / inflation for overlap in overlaps])
        drawn = stored(factor.solved([mean + deviate for mean, deviate in zip(best, own, strict=True)]))
        width = (1 + sum(entries[i, i] for i in range(CONSTANTS))) ** -0.5
        unit, log_isotropy = Epicycles.of_constants(*drawn).without_poles(width)
        constants = stored(unit.constants())
        a, b, f, g = (constant[:, None] for constant in constants)

        overlap = dot(constants, [each[:-1] for each in overlaps])
        star, rest, log_density = data.star(overlap, of_star, jitter)
        residual = rest - data.north * (a * x + f * y) - data.east * (b * x + g * y)
        log_likelihood, orbit = data.log_likelihood(residual, jitter), Epicycles(*(scale * part for part in unit))
        size = self.size.weigh(orbit, parameters, further)
        # Given the constants, the scale has the distribution that a log-uniform prior on it would leave.
        square, (mean, sd) = dot(constants, constants), self.scales
        log_scale = xp.log(square**2 * sd * math.sqrt(TURN) / 2) + (((xp.log(scale) - mean) / sd) ** 2 - square) / 2
        log_draw = (own**2).sum(axis=0) / 2 + xp.log(TURN**2 / 4 / factor.determinant)
        log_weight = log_likelihood + log_density + size.log + log_isotropy + log_scale + log_draw
        tension = xp.concat([xp.stack(drawn), size.tension])
        return Completed(log_weight, log_likelihood, star, residual.T, tension, orbit)
