"""The likelihood of positions on the sky, given what the orbits add to each.

Gaia's star has linear terms. As with the velocities' offsets, a sampler moves their distances in standard errors from
the values that best fit the rest of the model.
"""

from typing import NamedTuple

import jax
import numpy as np

from emulate.compiling import stored, total
from fit.astrometry.priors import SkyPriors
from fit.astrometry.projections import Projections
from fit.astrometry.sums import over_terms
from fit.model.noise.base import WhiteNoise
from fit.model.noise.gaussian import Gaussian
from fit.model.noise.robust import OUTLIER_SHARE, Robust
from fit.model.part import Part
from fit.runtime.arrays import Array, namespace
from fit.runtime.padding import pad, padded_epochs
from fit.stats.scatter import MAD_TO_SD

JITTER = "astrometric_jitter"
_WILD = 2.5  # standard deviations


class Scatter(NamedTuple):
    """The noise about some fit. It weights the linear terms, which changes only the samplers' efficiency."""

    jitter: float
    inlier: np.ndarray  # (row,): the probability of not being an outlier


class Positions(Part):
    """Each column is (row,), padded. What differs among lanes is (lane, row), so that its sums vectorise."""

    time: Array  # from the reference time
    east: Array
    north: Array
    position: Array  # less the star's terms at their `centre`
    variance: Array
    weights: Array
    noise: WhiteNoise
    typical: Array  # the variance of the rows that weigh most
    guide_jitter: Array
    # Of the star's terms. Those that a model lacks have zeros throughout.
    centre: Array  # (term, 1): the best values with no orbit
    prior_mean: Array
    inverse_sd: Array
    root: Array  # (term, term): of their covariance
    basis: Array  # (term, row), standardised by that root
    log_volume: Array  # of that root, over the prior's

    @classmethod
    def of(
        cls, rows: Projections, priors: SkyPriors, scatter: Scatter, accelerated: bool, robust: bool, reference: float
    ) -> "Positions":
        """For `rows` under `priors`, weighted by `scatter`, with times from `reference`.

        Gaia's star may be `accelerated`, and its noise `robust`.
        """
        size, terms = _padded(len(rows.time)), len(priors.star)
        weights, present = _weights(rows, scatter), np.arange(size) < len(rows.time)
        used = np.arange(terms) < (terms if accelerated else 5)
        mean, sd = np.array([prior.arguments for prior in priors.star]).reshape(terms, 2).T
        basis = rows.star_basis()[:, :terms] * used
        root = np.linalg.inv(np.linalg.cholesky((basis.T * weights) @ basis + np.diag(sd**-2.0))).T * used
        centre = mean + root @ (root.T @ (basis.T @ (weights * (rows.position - basis @ mean))))
        share = np.asarray(OUTLIER_SHARE)
        return cls(
            time=pad(rows.time - reference, size),
            east=pad(rows.east, size),
            north=pad(rows.north, size),
            position=pad(rows.position - basis @ centre, size),
            variance=pad(rows.variance, size, 1.0),
            weights=pad(weights, size),
            noise=Robust(present, share, np.asarray(priors.spread / 2)) if robust else Gaussian(present),
            typical=np.asarray(1 / np.mean(1 / (rows.variance + scatter.jitter**2)) - scatter.jitter**2),
            guide_jitter=np.asarray(scatter.jitter),
            centre=centre[:, None],
            prior_mean=mean[:, None],
            inverse_sd=(used / sd)[:, None],
            root=root,
            basis=pad(basis @ root, size).T,
            log_volume=np.asarray(np.log((np.diag(root) / sd)[used]).sum()),
        )

    @property
    def terms(self) -> int:
        return len(self.centre)

    @property
    def used(self) -> Array:
        """(term,): which of the star's terms are in the model."""
        return self.inverse_sd[:, 0] > 0

    @property
    def projector(self) -> Array:
        """(term, row): from a signal to the standardised terms that would mimic it."""
        return self.basis * self.weights

    def inflation(self, jitter: Array) -> Array:
        """Roughly the variance under this `jitter`, over that which the weights assume."""
        return (self.typical + jitter**2) / (self.typical + self.guide_jitter**2)

    def star(self, overlap: Array, deviates: Array, jitter: Array) -> tuple[Array, Array, Array]:
        """The star's terms (term, lane), what they leave of the positions (lane, row), and their log density.

        They are at `deviates` from the best fit beside orbits with this `overlap`, which `projector` gives, and this
        `jitter` (lane,). The density is over that of the deviates.
        """
        xp, inflation = namespace(overlap, deviates), self.inflation(jitter)
        shift = stored(xp.sqrt(inflation) * deviates - overlap)
        values = self.centre + (self.root[:, :, None] * shift).sum(axis=1)
        squares = (deviates**2 - ((values - self.prior_mean) * self.inverse_sd) ** 2).sum(axis=0)
        log_density = self.log_volume + 0.5 * (squares + self.used.sum() * xp.log(inflation))
        return values, self.position - over_terms(self.basis, shift), log_density

    def log_likelihood(self, residual: Array, jitter: Array) -> Array:
        """(lane,), for each `residual` (lane, row) and `jitter` (lane,)."""
        if namespace(residual) is np:
            return _log_likelihood(self.noise, residual, self.variance + jitter[:, None] ** 2)
        return _in_single_precision(self.noise, residual, self.variance, jitter**2)

    def scatter(self, residual: Array, jitter: Array) -> Scatter:
        """That of draws which leave each `residual` (draw, row) with each `jitter` (draw,)."""
        inlier = np.mean(self.noise.inlier(residual, self.variance + jitter[:, None] ** 2), axis=0)
        return Scatter(float(np.median(jitter)), inlier[: int(self.noise.present.sum())])


def first_scatter(rows: Projections, priors: SkyPriors, accelerated: bool) -> Scatter:
    """Of `rows` about a star with no orbit, `accelerated` or not, under `priors`.

    Wild points lose weight but not all of it, since they may be an orbit's periastron.
    """
    scatter = Scatter(float(priors.jitter.quantile(0.5)), np.ones(len(rows.time)))
    for _ in range(0 if priors.imaged else 4):
        residual = np.abs(Positions.of(rows, priors, scatter, accelerated, False, 0.0).position[: len(rows.time)])
        typical = float(np.median(rows.variance))
        excess = max((MAD_TO_SD * float(np.median(residual))) ** 2 - typical, typical / 9)
        scatter = Scatter(excess**0.5, 1 / np.maximum(residual**2 / (rows.variance + excess) / _WILD**2, 1))
    return scatter


def _log_likelihood(noise: WhiteNoise, residual: Array, variance: Array) -> Array:
    factor, exponent = noise.density(residual, variance)
    logarithms = namespace(residual).log(factor) + (0.0 if exponent is None else exponent)
    return total(noise.present * logarithms)


@jax.custom_vjp
def _in_single_precision(noise: WhiteNoise, residual: Array, variance: Array, square: Array) -> Array:
    """A residual that was formed in double precision loses nothing by it."""
    return _value_and_slopes(noise, residual, variance, square)[0]


def _value_and_slopes(noise: WhiteNoise, residual: Array, variance: Array, square: Array) -> tuple[Array, tuple]:
    noise, residual, variance, square = stored(
        jax.tree.map(lambda values: values.astype(np.float32), (noise, residual, variance, square))
    )
    by_residual, by_variance = noise.slopes(residual, variance := variance + square[:, None])
    slopes = stored(noise.present * by_residual), total(noise.present * by_variance)
    return _log_likelihood(noise, residual, variance), slopes


_in_single_precision.defvjp(
    _value_and_slopes, lambda slopes, by: (None, stored(slopes[0] * by[:, None]), None, slopes[1] * by)
)


def _weights(rows: Projections, scatter: Scatter) -> np.ndarray:
    return np.maximum(scatter.inlier, 1e-9) / (rows.variance + scatter.jitter**2)


def _padded(count: int) -> int:
    """Most of Gaia's stars have from 65 to 96 transits, which is worth a size of its own."""
    size = padded_epochs(count)
    return size * 3 // 4 if size in (128, 256) and count <= size * 3 // 4 else size
