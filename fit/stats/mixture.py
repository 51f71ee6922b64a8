"""A mixture of Student-t ellipsoids: the posterior's modes, and a proposal that covers them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from fit import native

DEGREES = 8.0  # tails heavy enough to keep importance weights bounded on near-Gaussian modes
_NEGLIGIBLE_SHARE = 1e-12  # of a point in a component


def log_sum_exp(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """Of `values` along `axis`. For a sampler's 4 × 32 numbers this takes 14 µs, and SciPy's 125."""
    peak = np.max(values, axis=axis, keepdims=True)
    peak = np.where(np.isfinite(peak), peak, 0.0)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(values - peak).sum(axis=axis)) + peak.squeeze(axis)


@dataclass(frozen=True)
class Mixture:
    weights: np.ndarray  # (component,), summing to one
    means: np.ndarray  # (component, dimension)
    roots: np.ndarray  # (component, dimension, dimension), with covariance = root @ root.T

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def whitening(self) -> tuple[np.ndarray, np.ndarray]:
        """The transposed inverses of the roots, and each component's weighted log density at its mean."""
        dimension = self.means.shape[1]
        constant = gammaln((DEGREES + dimension) / 2) - gammaln(DEGREES / 2) - dimension / 2 * np.log(DEGREES * np.pi)
        log_scales = np.log(np.maximum(self.weights, 1e-300)) + constant - np.linalg.slogdet(self.roots)[1]
        return np.linalg.inv(self.roots).transpose(0, 2, 1).copy(), log_scales

    @cached_property
    def native(self) -> Any:
        """As `fit.native` has it, if that is there."""
        library = native.library()
        return library and library.Mixture(self.means, *self.whitening, DEGREES)

    def squared_distances(self, points: np.ndarray) -> np.ndarray:
        """(component, point): from each mean to `points` (point, dimension), whitened by that component's root."""
        white = (points - self.means[:, None]) @ self.whitening[0]
        return np.einsum("kni,kni->kn", white, white)

    def log_parts(self, points: ArrayLike) -> np.ndarray:
        """Each component's weighted log density (component, point) at `points` (point, dimension)."""
        if own := self.native:
            return own.log_parts(points)
        exponent = (DEGREES + self.means.shape[1]) / 2
        return self.whitening[1][:, None] - exponent * np.log1p(self.squared_distances(np.asarray(points)) / DEGREES)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """(point,), normalised, at `points` (point, dimension)."""
        return own.log_density(points) if (own := self.native) else log_sum_exp(self.log_parts(points), axis=0)

    def sample(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """`count` independent points (point, dimension) from `rng`."""
        labels = np.searchsorted(np.cumsum(self.weights[:-1]), rng.random(count))
        points = rng.standard_normal((count, self.means.shape[1]))
        points *= np.sqrt(DEGREES / rng.chisquare(DEGREES, (count, 1)))
        if len(self) == 1:
            return self.means + points @ self.roots[0].T
        for label, (mean, root) in enumerate(zip(self.means, self.roots, strict=True)):
            rows = np.flatnonzero(labels == label)
            points[rows] = mean + points[rows] @ root.T
        return points

    def take(self, index: np.ndarray) -> "Mixture":
        """The components at `index`, with their weights scaled to sum to one."""
        return Mixture(self.weights[index] / self.weights[index].sum(), self.means[index], self.roots[index])

    def refit(self, points: np.ndarray, weights: np.ndarray, worth: float) -> "Mixture":
        """One EM step towards `points` (point, dimension), which count as `worth` independent ones.

        Their `weights` (point,) may have any scale. A component that few points visit keeps its shape, and always some
        weight.
        """
        parts = self.log_parts(points)
        shares = np.exp(parts - log_sum_exp(parts, axis=0)) * (weights / weights.sum())
        means, roots = self.means.copy(), self.roots.copy()
        inertia = 2.0 + means.shape[1]
        for index, share in enumerate(shares):
            count = min(worth * share.sum(), share.sum() ** 2 / max((share**2).sum(), 1e-300))
            if count < 2:
                continue
            trust, share = count / (count + inertia), share / share.sum()
            near = np.flatnonzero(share > _NEGLIGIBLE_SHARE) if len(self) > 1 else slice(None)
            root_share = np.sqrt(share[near])
            white = (points[near] - self.means[index]) @ self.whitening[0][index]
            white *= root_share[:, None]
            shift = trust * (root_share @ white)
            second = trust * (white.T @ white) + (1 - trust) * np.eye(len(shift))
            means[index] += self.roots[index] @ shift
            roots[index] = self.roots[index] @ np.linalg.cholesky(second - np.outer(shift, shift))
        mass = worth * shares.sum(axis=1) + 3 * self.weights + 0.01
        return Mixture(mass / mass.sum(), means, roots)

    def merged(self, distance: float) -> "Mixture":
        """With one component for each group whose members lie within `distance` of its heaviest."""
        covariances = self.roots @ self.roots.transpose(0, 2, 1)
        leaders: dict[int, list[int]] = {}
        for index in np.argsort(-self.weights).tolist():
            near = (leader for leader in leaders if self._separation(index, leader) < distance)
            leaders.setdefault(next(near, index), []).append(index)
        weights, means, roots = [], [], []
        for members in leaders.values():
            share = self.weights[members] / self.weights[members].sum()
            mean = share @ self.means[members]
            offsets = self.means[members] - mean
            covariance = np.tensordot(share, covariances[members], 1) + (offsets.T * share) @ offsets
            weights.append(self.weights[members].sum())
            means.append(mean)
            roots.append(np.linalg.cholesky(covariance))
        return Mixture(np.array(weights), np.array(means), np.array(roots))

    def split(self, points: np.ndarray, most: int) -> "Mixture":
        """With the heavy components cut in two, heaviest first, as long as there are fewer than `most` in all.

        Each is cut along the direction in which its share of `points` (point, dimension) is most skewed.
        """
        owner = self.log_parts(points).argmax(axis=0)
        weights, means, roots = list(self.weights), list(self.means), list(self.roots)
        for index in np.argsort(-self.weights)[: max(most - len(self), 0)]:
            white = (points[owner == index] - self.means[index]) @ self.whitening[0][index]
            if self.weights[index] < 0.1 or len(white) < 20:
                break
            skew = (white**2).sum(axis=1) @ white + 1e-12
            direction = skew / np.linalg.norm(skew)
            step = 0.7 * self.roots[index] @ direction
            weights[index], means[index] = weights[index] / 2, means[index] - step
            roots[index] = roots[index] - np.outer(0.4 * step, direction)
            weights.append(weights[index])
            means.append(means[index] + 2 * step)
            roots.append(roots[index])
        return Mixture(np.array(weights), np.array(means), np.array(roots))

    def _separation(self, first: int, second: int) -> float:
        difference = self.means[first] - self.means[second]
        both = self.roots[first] @ self.roots[first].T + self.roots[second] @ self.roots[second].T
        scale = np.sqrt(np.diag(both))
        return float(np.sqrt(difference / scale @ np.linalg.solve(both / np.outer(scale, scale), difference / scale)))
