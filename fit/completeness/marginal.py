"""The likelihood of many injections under many draws of the noise, with all that is linear integrated out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fit.completeness.host import Host
from fit.model.family import ModelFamily
from fit.model.nuisance import CURVATURE_ODDS, curvature_prior
from fit.model.parameters import Parameters
from fit.model.star_priors import StarPriors
from fit.search.scan import Scanner, orthonormal

_CELLS = 3_000_000  # epochs × columns × draws that are whitened at once


class _Optional(NamedTuple):
    """A term that the star lacks, and that an injection may call for. It brings those before it along."""

    column: np.ndarray
    widths: np.ndarray  # of its normal prior, for each set of velocities
    odds: float


class Marginal:
    """Of the residuals of `host` as they are, and then with each of `signals` (epoch, injection), under its `priors`.

    `scan` has the directions that adjust freely.
    """

    def __init__(self, host: Host, scan: Scanner, signals: np.ndarray, priors: Sequence[StarPriors]) -> None:
        time, asked, priors = host.family.time, host.asked, [host.asked.priors, *priors]
        self._optional: list[_Optional] = []
        if len(asked.trends) > 1 and not host.trend:
            self._optional.append(_Optional(time, np.array([each.trend.arguments[1] for each in priors]), 1.0))
        if len(asked.trends) > 1 and asked.weighs_nuisances and not host.family.nuisance.curved:
            widths = np.array([curvature_prior(each).arguments[1] for each in priors])
            self._optional.append(_Optional(time**2, widths, 2 * CURVATURE_ODDS))  # a slope has only even odds
        free, velocities = orthonormal(scan.directions), scan.residual[:, None] + np.column_stack([0 * time, signals])
        self._free, self._inlier = free.shape[1], np.maximum(host.base.inlier, 1e-9)[:, None]
        self._columns = np.column_stack([free, *(term.column for term in self._optional), velocities])

    def log_likelihood(self, family: ModelFamily, noise: Parameters) -> np.ndarray:
        """(set of velocities, draw), up to a constant, for draws of the `noise` of `family`."""
        term, (epochs, count), parts = family.velocities, self._columns.shape, []
        weights = self._inlier / np.asarray(term.variance(noise))[:epochs]
        # With more columns than epochs, the filter is better run on the identity.
        dense = term.noise.correlated and term.noise.padded and count > 1.5 * epochs
        lanes = max(_CELLS // (epochs * count), 1) if term.noise.padded else 1
        for some in (slice(start, start + lanes) for start in range(0, weights.shape[1], lanes)):
            whitener = term.whitener(noise.take(some), weights[:, some])
            white = whitener.each_lane(np.eye(epochs) if dense else self._columns)
            white = np.ascontiguousarray(white.transpose(2, 0, 1))
            if dense:
                white = (white.reshape(-1, epochs) @ self._columns).reshape(-1, epochs, count)
            parts.append(self._integrated(white) + np.log(whitener.scale).T @ self._inlier)
        return np.concatenate(parts).T

    def _integrated(self, white: np.ndarray) -> np.ndarray:
        """(draw, set of velocities), from the `white` columns (draw, epoch, column)."""
        free, count = self._free, len(self._optional)
        products, data = white[:, :, : free + count].transpose(0, 2, 1) @ white, white[:, :, free + count :]
        root = np.linalg.cholesky(products[:, :free, :free] * (1 + 1e-12 * np.eye(free)))
        along = np.linalg.inv(root) @ products[:, :free, free:]
        chi2 = np.einsum("lec,lec->lc", data, data) - (along[:, :, count:] ** 2).sum(axis=1)
        total = running = -0.5 * chi2 - np.log(np.einsum("lii->li", root)).sum(axis=1, keepdims=True)
        left = products[:, free:, free:] - along[:, :, :count].transpose(0, 2, 1) @ along
        pulls, norms = [left[:, n, count:] for n in range(count)], [left[:, n, n, None] for n in range(count)]
        for n, term in enumerate(self._optional):
            precision = np.maximum(norms[n], 0) + term.widths**-2
            running = running + 0.5 * (pulls[n] ** 2 / precision - np.log(precision * term.widths**2))
            total = np.logaddexp(total, running + math.log(term.odds))
            if n + 1 < count:
                overlap = left[:, n, n + 1, None]
                pulls[n + 1] = pulls[n + 1] - overlap * pulls[n] / precision
                norms[n + 1] = norms[n + 1] - overlap**2 / precision
        return total
