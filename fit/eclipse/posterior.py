"""An eclipsing binary's posterior, in its own coordinates."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from fit.eclipse.compression import Reduced
from fit.eclipse.coordinates import Stars, rows_for
from fit.eclipse.curve import Curve
from fit.eclipse.motion import Motion
from fit.eclipse.optics import Optics
from fit.eclipse.priors import BinaryPriors
from fit.model.part import Part
from fit.runtime.arrays import Array, namespace

_CHUNK = 1024  # lanes at a time on the host


class Reference(Part):
    """The curve from which changes are measured."""

    period: Array
    t0: Array
    nodes: Array
    flux: Array  # (band, node): what the model that is sampled gives for it, so that the model's own error cancels

    def changes(self, optics: Optics, stars: Stars) -> Array:
        """(band, lane, node + 1): of the flux that `optics` gives for `stars` at each node, then of their period."""
        xp = namespace(stars.e)
        flux = optics.flux(stars, self.nodes - ((stars.t0 - self.t0) / self.period)[:, None])
        period = xp.broadcast_to((stars.period - self.period)[:, None], (*flux.shape[:2], 1))
        return xp.concat([flux - self.flux[:, None], period], axis=2)

    @classmethod
    def of(cls, curve: Curve, nodes: np.ndarray, flux: Array | None = None) -> Self:
        """`curve` at its `nodes`, where by default it has its own `flux`."""
        flux = np.array([spline.at(nodes) for spline in curve.splines]) if flux is None else flux
        return cls(np.array(curve.period), np.array(curve.t0), nodes, flux)


class Light(Part):
    """The light curve's likelihood: each band's `Reduced`, along a first axis."""

    reference: Reference
    transposed: Array
    aim: Array
    constant: Array

    @classmethod
    def of(cls, reference: Reference, bands: Sequence[Reduced]) -> Self:
        """For changes from the `reference` in these `bands`."""
        constant = np.array(sum(band.log_norm - band.rest / 2 for band in bands))
        return cls(reference, np.array([b.matrix.T for b in bands]), np.array([b.aim for b in bands]), constant)

    def misfit(self, optics: Optics, stars: Stars) -> Array:
        """(band, lane, node + 1): standard normal numbers, if `stars` seen through `optics` are the truth."""
        return self.reference.changes(optics, stars) @ self.transposed - self.aim[:, None]


class BinaryPosterior(Part):
    """Its functions take all rows of the coordinates, fixed or not: `x` is (row, lane)."""

    optics: Optics
    priors: BinaryPriors
    light: Light
    motion: Motion | None

    def own_rows(self, x: Array) -> Array:
        """The velocities' rows of `x`."""
        return x[rows_for(len(self.optics.bands)) :]

    def parts(self, x: Array) -> tuple[Array, Array, Array]:
        """At `x`: the light curve's ln L less its `constant`, the velocities' ln L, and the ln prior."""
        named, stars = self.optics.stars(x)
        light = -0.5 * (self.light.misfit(self.optics, stars) ** 2).sum(axis=(0, 2))
        prior = self.priors.log_density(named, stars)
        if self.motion is None:
            return light, 0 * light, prior
        rows = self.own_rows(x)
        return light, self.motion.log_likelihood(stars, rows), prior + self.motion.log_prior(rows)

    def log_density(self, x: Array) -> Array:
        """(lane,), at `x`, up to a constant."""
        light, motion, prior = self.parts(x)
        return light + motion + prior

    def log_density_on_host(self, x: np.ndarray) -> np.ndarray:
        """`log_density` for any number of lanes of `x`, without the cost of a gradient. It is never NaN."""
        with np.errstate(all="ignore"):
            values = [self.log_density(x[:, start : start + _CHUNK]) for start in range(0, x.shape[1], _CHUNK)]
        return np.nan_to_num(np.concatenate(values), nan=-np.inf, posinf=-np.inf, neginf=-np.inf)

    def scores(self, x: np.ndarray) -> np.ndarray:
        """(lane, score): numbers whose summed squares are about −2 ln of the posterior at `x`."""
        with np.errstate(all="ignore"):
            named, stars = self.optics.stars(x)
            others = [self.priors.scores(named, stars)]
            others += [self.motion.scores(stars, np.asarray(self.own_rows(x)))] if self.motion else []
            return np.hstack([*self.light.misfit(self.optics, stars), np.vstack(others).T])
