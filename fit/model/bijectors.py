"""Maps from the real line onto each scalar parameter's range, with the prior that they induce."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fit.runtime.arrays import Array, namespace
from fit.spec.priors import Prior, Terms

_ENDLESS = 1e30
_UNDERFLOW, _STRAIGHT = -746.0, 37.0  # beyond these, softplus is zero or its argument
_WINDOW_EDGE = 0.04  # of a period


class Bijector(NamedTuple):
    """One row a parameter, each field (row, 1).

    A clipped row is logarithmic within `width` of its ends and linear between them, so it keeps a
    Gaussian Gaussian. A periodic row is linear under a soft window whose shifted copies sum to one:
    the density is then proper on the line and still exactly uniform on the circle.
    """

    low: Array
    width: Array  # 0: fixed at `low`
    span: Array  # the range, in widths
    clipped: Array
    windowed: Array
    reach: Array  # about the largest standard deviation that a posterior can have in this coordinate
    terms: Terms  # the prior; its constant includes the map's

    def decode(self, x: Array) -> tuple[Array, Array]:
        """The values and the variable part of their log Jacobians, for coordinates `x` (row, lane)."""
        xp = namespace(x)
        above, beyond = _softplus(x), _softplus(x - self.span)
        value = self.low + self.width * xp.where(self.clipped, above - beyond, x)
        return value, xp.where(self.windowed, x - above - beyond, 0.0)

    def encode(self, value: np.ndarray) -> np.ndarray:
        """The coordinates of `value`, or of the nearest in range."""
        linear = (value - self.low) / np.where(self.width > 0, self.width, np.inf)
        inside = np.clip(linear, 1e-9, self.span - 1e-4)
        unclipped = inside + np.log(-np.expm1(-inside)) - np.log(-np.expm1(inside - self.span))
        return np.where(self.clipped, unclipped, linear)

    @staticmethod
    def stack(rows: Sequence["Row"]) -> "Bijector":
        """One for all of `rows`."""
        columns = [np.array(column)[:, None] for column in zip(*(row[:-1] for row in rows), strict=True)]
        terms = np.array([row.terms for row in rows], dtype=float).T[:, :, None]
        return Bijector._make([*columns, Terms(*terms)])


class Row(NamedTuple):
    """One row of a `Bijector`."""

    low: float
    width: float
    span: float
    clipped: bool
    windowed: bool
    reach: float
    terms: Terms

    @property
    def centre(self) -> float:
        """The middle of its range, or where an endless one is centred."""
        return self.low + self.width * self.span / 2 * (self.span < _ENDLESS)


def fixed(value: float) -> Row:
    """Always `value`."""
    return Row(float(value), 0.0, _ENDLESS, False, False, 1.0, Terms())


def plain(reach: float) -> Row:
    """The coordinate itself, with a posterior no wider than `reach`. Its prior is applied elsewhere."""
    return Row(0.0, 1.0, _ENDLESS, False, False, reach, Terms())


def periodic(centre: float, period: float, windowed: bool) -> Row:
    """A uniform angle of this `period`, about `centre`. Unless `windowed`, it runs on for ever."""
    width, span = _WINDOW_EDGE * period, 1 / _WINDOW_EDGE
    constant = math.log(_WINDOW_EDGE * -math.expm1(-span))
    return Row(centre - period / 2, width, span, False, windowed, span / 4, Terms(constant))


def bounded(low: float, high: float, width: float, terms: Terms) -> Row:
    """From `low` to `high`, logarithmic within `width` of either, under the prior `terms`."""
    if low == high:
        return fixed(low)
    width = min(width, high - low)
    span = min((high - low) / width, _ENDLESS)
    constant = terms.constant + math.log(width * -math.expm1(-span))
    return Row(low, width, span, True, True, 2.0, terms._replace(constant=constant))


def positive(prior: Prior, scale: float) -> Row:
    """For the range of `prior`, logarithmic below `scale`."""
    return bounded(prior.low, prior.high, scale, prior.terms())


def signed(prior: Prior, origin: float = 0.0) -> Row:
    """For a fixed, uniform or normal `prior`; values are counted from `origin`."""
    if prior.fixed:
        return fixed(prior.low - origin)
    terms = prior.terms()
    terms = terms._replace(mean=terms.mean - origin)
    if math.isinf(prior.low) and math.isinf(prior.high):
        sd = 1 / terms.inverse_sd
        unit = terms._replace(constant=terms.constant + math.log(sd))
        return Row(terms.mean, sd, _ENDLESS, False, False, 1.0, unit)
    low, high = prior.quantile(np.array([1e-12, 1 - 1e-12])) - origin
    return bounded(low, high, (high - low) / 8, terms)


def _softplus(x: Array) -> Array:
    if (xp := namespace(x)) is np:  # most rows are so far from an end that they need no logarithm
        result, near = np.maximum(x, 0.0), (x > _UNDERFLOW) & (x < _STRAIGHT)
        result[near] += np.log1p(np.exp(-np.abs(x[near])))
        return result
    # Written with `where` so that the slope at exactly zero is a half.
    rising = x > 0
    return xp.where(rising, x, 0.0) + xp.log1p(xp.exp(xp.where(rising, -x, x)))
