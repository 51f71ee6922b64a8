"""One band's likelihood as a small quadratic form, whatever the number of points.

The data are compared with one reference curve in full. Any other curve that fits them differs from it by little more
than the noise, and that difference is carried by a spline through a few phases. It is then linear in the model's flux
at those nodes, as is all that is marginalised here, so the points need be visited only once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from fit.eclipse.curve import Curve, Periodic
from fit.eclipse.flicker import Flicker, Points, Whitener
from fit.eclipse.series import Series

SECTOR_DEPTH_SD = 0.05  # each aperture lets in its own third light


class Calibration(NamedTuple):
    """Each (sector,). Its flux is level · (1 + depth · (curve − 1))."""

    level: np.ndarray
    depth: np.ndarray


class Reduced(NamedTuple):
    """χ² = |`matrix` @ change − `aim`|² + `rest`. The change is that of the flux at each node, then the period's."""

    matrix: np.ndarray
    aim: np.ndarray  # (node + 1,), or with a last axis of curves
    rest: np.ndarray
    log_norm: float  # of the likelihood

    def allowing(self, loading: np.ndarray) -> "Reduced":
        """With a further change, `loading` (node + 1, source) times standard normal numbers, marginalised."""
        spread = self.matrix @ loading
        root = np.linalg.cholesky(np.eye(len(spread)) + spread @ spread.T)
        matrix, aim = (solve_triangular(root, values, lower=True) for values in (self.matrix, self.aim))
        return Reduced(matrix, aim, self.rest, self.log_norm - float(np.log(np.diag(root)).sum()))

    def log_likelihood(self, change: np.ndarray | None = None) -> np.ndarray:
        """Of this `change`, or of none."""
        misfit = self.aim if change is None else self.matrix @ change - self.aim
        return self.log_norm - 0.5 * (self.rest + (misfit**2).sum(axis=0))


@dataclass(frozen=True)
class Comparison:
    """The `series` of one `band` against a `reference`, with each sector's level and depth marginalised."""

    series: Series
    band: int
    reference: Curve
    nodes: np.ndarray
    calibration: Calibration
    points: Points
    noise: Flicker

    @cached_property
    def reduced(self) -> Reduced:
        """For changes from the reference."""
        reduced = self._reduce(self._own_gram)
        return reduced._replace(aim=reduced.aim[:, 0], rest=reduced.rest[0])

    def of_curves(self, curves: Sequence[Curve]) -> Reduced:
        """For these `curves`, each compared with every point."""
        return self._reduce(self._gram(curves))

    def recalibrated(self, change: np.ndarray) -> Calibration:
        """The likeliest, given this `change` from the reference."""
        gram, loading, size = self._own_gram[0], self._loading, len(change)
        own = slice(size, size + len(loading))
        pull = loading.T @ (gram[own, -1] - gram[own, :size] @ change)
        level, depth = np.split(
            loading @ np.linalg.solve(np.eye(len(pull)) + loading.T @ gram[own, own] @ loading, pull), 2
        )
        return Calibration(self.calibration.level * np.clip(1 + level, 0.5, 2), np.clip(1 + depth, 0.2, 5))

    @cached_property
    def _own_gram(self) -> tuple[np.ndarray, float]:
        return self._gram([self.reference])

    @cached_property
    def _loading(self) -> np.ndarray:
        """The prior of each sector's level, and of its depth about the mean of all."""
        count = len(self.calibration.level)
        return np.kron(np.diag([1, 0]), np.eye(count)) + np.kron(
            np.diag([0, SECTOR_DEPTH_SD]), np.eye(count) - 1 / count
        )

    def _gram(self, curves: Sequence[Curve]) -> tuple[np.ndarray, float]:
        """Of the whitened columns: nodes, period, levels, depths, and each curve's residual. Then ln of the norm."""
        reference, size, sectors = self.reference, len(self.nodes) + 1, len(self.calibration.level)
        basis, spline = Periodic(self.nodes, np.eye(len(self.nodes))), reference.splines[self.band]
        gram, log_norm = np.zeros((size + 2 * sectors + len(curves),) * 2), -len(self.series) / 2 * np.log(2 * np.pi)
        for chunk in self.series.chunks():
            own = self.series.take(chunk)
            level, depth = (values[own.sector[0]] for values in self.calibration)
            phase, exposure = reference.phase(own.time), own.exposure / reference.period
            flux = spline.mean(phase, exposure)
            diluted = np.maximum(1 + depth * (flux - 1), 1e-3)
            by_period = -spline.mean_slope(phase, exposure) * phase / reference.period
            changes = [curve.observed(self.band, own.time, own.exposure) - flux for curve in curves]
            residuals = (own.flux / level - flux - depth * change for change in changes)
            columns = np.column_stack(
                [depth * basis.mean(phase, exposure), depth * by_period, diluted, flux - 1, *residuals]
            )
            whiten = Whitener(self.noise, self.points.take(chunk))
            white = whiten(columns / diluted[:, None])
            places = np.r_[:size, size + own.sector[0] + [0, sectors], size + 2 * sectors : len(gram)]
            gram[np.ix_(places, places)] += white.T @ white
            log_norm -= whiten.log_det / 2 + np.log(level * diluted).sum()
        return gram, float(log_norm)

    def _reduce(self, whole: tuple[np.ndarray, float]) -> Reduced:
        (gram, log_norm), loading, size = whole, self._loading, len(self.nodes) + 1
        own = np.arange(size, size + len(loading))
        others = np.delete(np.arange(len(gram)), own)
        root = np.linalg.cholesky(np.eye(len(loading)) + loading.T @ gram[np.ix_(own, own)] @ loading)
        absorbed = solve_triangular(root, loading.T @ gram[np.ix_(own, others)], lower=True)
        gram = gram[np.ix_(others, others)] - absorbed.T @ absorbed
        # A phase that was never observed leaves a direction with no information.
        diagonal = np.diag(gram)[:size]
        scale = np.sqrt(np.maximum(diagonal, 1e-8 * diagonal[:-1].max()))
        values, axes = np.linalg.eigh(gram[:size, :size] / np.outer(scale, scale))
        sizes = np.sqrt(np.where(values > 1e-11 * values[-1], values, 0))[:, None]
        aim = axes.T @ (gram[:size, size:] / scale[:, None]) / np.where(sizes > 0, sizes, np.inf)
        rest = np.diag(gram)[size:] - (aim**2).sum(axis=0)
        return Reduced(sizes * axes.T * scale, aim, rest, log_norm - float(np.log(np.diag(root)).sum()))
