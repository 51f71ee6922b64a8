"""How much one more Keplerian would explain, for many periods and shapes, with the linear terms solved."""

import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fit.model.family import ModelFamily
from fit.model.signals.base import Signal
from fit.model.velocities import PointFit
from fit.search.scan_kernel import normal_equations
from fit.stats.periodogram import explained_on_a_grid


class Trials(NamedTuple):
    """Each (trial,): the normal equations for (K cos ω, K sin ω), and their solution."""

    cc: np.ndarray
    cs: np.ndarray
    ss: np.ndarray
    k_cos: np.ndarray
    k_sin: np.ndarray
    gain: np.ndarray  # in ln L, with the noise level free
    noise: np.ndarray  # the variance left, as a share of that assumed

    @property
    def determinant(self) -> np.ndarray:
        return self.cc * self.ss - self.cs**2


class Scanner:
    """Looks at the residuals of `base`, a fit from `family`, under these `weights` (epoch,).

    The offsets and every signal of `base` adjust to first order, and its `trend` too if that is true.
    So do any `further` directions (epoch, column).
    Only a `precise` scanner can do without the ridge, where those adjustments absorb nearly all of an orbit.
    """

    def __init__(
        self,
        family: ModelFamily,
        base: PointFit,
        trend: bool,
        weights: np.ndarray,
        precise: bool = False,
        further: Sequence[np.ndarray] = (),
    ) -> None:
        self.family, self.baseline, self.taper = family, family.baseline, family.priors.blind.period.terms().taper
        residual = base.residual if trend else base.residual + family.time * float(base.parameters["trend"][0, 0])
        self.residual = residual
        self.whitener = whitener = family.velocities.whitener(base.parameters, weights[:, None])
        self.directions = np.column_stack([adjustments(family, base, trend), *further])
        white = whitener(np.column_stack([residual, self.directions]))
        self.absorbed = absorbed = orthonormal(white[:, 1:])
        left = white[:, 0] - absorbed @ (absorbed.T @ white[:, 0])
        self.chi2 = max(float(left @ left), 1e-12)
        self.dof = max(len(residual) - absorbed.shape[1], 1)
        rows = whitener.transposed(np.column_stack([left, absorbed])).T
        self.weights, self.pulled = np.asarray(whitener.scale[:, 0] ** 2), rows[0]
        self.weight = float(self.weights.sum())
        # Keeps the amplitude finite where the data say nothing of it, and stays above single precision's rounding.
        self.ridge = self.weight * max(1 / (25 * max(self.chi2, self.dof)), 3e-6)
        self._precision = np.float64 if precise else family.precision
        self._look_at(rows)

    def _look_at(self, rows: np.ndarray) -> None:
        self._rows, self._sums = rows, normal_equations(self.family, self.whitener, rows, self._precision)

    def left(self, residuals: np.ndarray) -> np.ndarray:
        """What the adjustments leave of other `residuals` (epoch, column), whitened."""
        white = self.whitener(residuals)
        return white - self.absorbed @ (self.absorbed.T @ white)

    def of_each(self, residuals: np.ndarray) -> Iterator["Scanner"]:
        """Its twins that look at each column of other `residuals` (epoch, column), under the same noise and ridge."""
        left = self.left(residuals)
        for residual, white, pulled in zip(residuals.T, left.T, self.whitener.transposed(left).T, strict=True):
            twin, rows = copy.copy(self), self._rows.copy()
            twin.residual, twin.chi2, twin.pulled = residual, max(float(white @ white), 1e-12), pulled
            rows[0] = pulled
            twin._look_at(rows)
            yield twin

    def __call__(self, frequency: np.ndarray, anomaly: np.ndarray, e: np.ndarray, ridge: float | None = None) -> Trials:
        return self._solved(*self._sums(np.stack([frequency, anomaly, e])), ridge=ridge)

    def gain(self, frequency: np.ndarray, anomaly: np.ndarray, e: np.ndarray) -> np.ndarray:
        """That of the `Trials` at each `frequency`, `anomaly` and `e`."""
        return self(frequency, anomaly, e).gain

    def _solved(self, *equations: np.ndarray, ridge: float | None = None) -> Trials:
        cc, cs, ss, by_cos, by_sin = equations
        ridge = self.ridge if ridge is None else ridge
        cc, ss = cc + ridge, ss + ridge
        determinant = cc * ss - cs**2
        k_cos, k_sin = (ss * by_cos - cs * by_sin) / determinant, (cc * by_sin - cs * by_cos) / determinant
        left = np.maximum(1 - (k_cos * by_cos + k_sin * by_sin) / self.chi2, 1e-12)
        return Trials(cc, cs, ss, k_cos, k_sin, -0.5 * self.dof * np.log(left), left * self.chi2 / self.dof)

    def periodogram(self, frequency: np.ndarray) -> np.ndarray:
        """The `gain` of a sine at each evenly spaced `frequency`, roughly: only the mean adjusts to it."""
        pulls, ridge = self.pulled / (self.chi2 * self.weight) ** 0.5, 1e-4 + 2 * self.ridge / self.weight
        explained = explained_on_a_grid(self.family.time, pulls, self.weights / self.weight, frequency, ridge)
        return -0.5 * self.dof * np.log(np.maximum(1 - explained, 1e-6))


def adjustments(
    family: ModelFamily, base: PointFit, trend: bool, signals: Sequence[Signal] | None = None
) -> np.ndarray:
    """(epoch, column): the directions in which `base`, a fit from `family` with this `trend`, can still move.

    They are those of the offsets and of `signals`, which by default are all.
    """
    term = family.velocities
    return term.directions(base, family.priors, trend, term.signals if signals is None else signals)


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis for `columns`, without the directions in which they repeat each other."""
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = values > 1e-9
    return columns @ vectors[:, kept] / np.sqrt(values[kept])
