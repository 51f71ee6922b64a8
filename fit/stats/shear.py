"""A polynomial map from a standard normal to a thin, curved cloud of points.

Each normal number is first skewed, and widened by those before it. The rest is triangular too: a coordinate is a
polynomial in the numbers before its own, plus a multiple of its own. So the map is one to one, its Jacobian is known,
and a poor fit can make a sampler slow but never wrong.
"""

from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from fit.runtime.arrays import Array, namespace

_LEADING = {2: 12, 3: 6, 4: 2}  # by degree: how many of the first numbers enter products
_SIGNIFICANT = 3.0  # a term that chance could give would only spoil the tails
_POINTS_A_TERM = 4
_TAIL, _LEVEL = 1.8, 4.0  # in standard deviations: where a skew is measured, and where a flare levels off


class Shear(NamedTuple):
    coefficients: np.ndarray  # (coordinate, term of `monomials`)
    skews: np.ndarray  # (3, number): see `shaped`
    flares: np.ndarray  # (number, number): likewise
    log_det: float  # of the polynomials
    order: tuple[int, ...]  # the coordinate to which each number belongs

    def push(self, white: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points (point, dimension) that the numbers `white`, of the same shape, become; and ln of the Jacobian."""
        numbers, log_det = shaped(white.T, self.skews[:, :, None], self.flares[:, :, None])
        return (self.coefficients @ monomials(numbers)).T, self.log_det + np.asarray(log_det)


def shaped(white: Array, skews: Array, flares: Array) -> tuple[Array, Array]:
    """`white` (number, point), skewed and widened; and ln of the Jacobian.

    `skews` are the shift, slope and bend of a hyperbola. `flares` are how each ln width grows with each earlier number.
    """
    xp, (shift, slope, bend) = namespace(white), skews
    root, widening = xp.sqrt(white * white + 1), (flares * _levelled(white)).sum(axis=1)
    log_det = (xp.log(slope + bend * white / root) + widening).sum(axis=0)
    return (shift + slope * white + bend * root) * xp.exp(widening), log_det


def _levelled(white: Array) -> Array:
    return _LEVEL * namespace(white).tanh(white / _LEVEL)


def monomials(white: Array) -> Array:
    """(term, point), of the numbers `white` (dimension, point). Those of a smaller dimension come first."""
    xp = namespace(white)
    factors = xp.concat([xp.ones_like(white[:1]), white])
    first, second, third, fourth = (factors[index] for index in _terms(len(white)).T)
    return first * second * third * fourth


@cache
def _terms(dimension: int) -> np.ndarray:
    """(term, 4): each one's factors, where 0 stands for 1 and n for the n-th number. In order of their last number."""
    terms: set[tuple] = {(0, 0, 0, n) for n in range(dimension + 1)} | {(0, 0, 1, n) for n in range(1, dimension + 1)}
    for degree, count in _LEADING.items():
        products = combinations_with_replacement(range(1, min(count, dimension) + 1), degree)
        terms |= {(0,) * (4 - degree) + factors for factors in products}
    return np.array(sorted(terms, key=lambda factors: (factors[-1], factors)))


def fit_shear(
    points: np.ndarray, weights: np.ndarray, emphasis: np.ndarray, order: tuple[int, ...] | None = None
) -> Shear:
    """By regression on `points` (point, dimension) with `weights`. By default the best `order` is found too.

    The polynomials are fitted with each weight times its `emphasis`, which can hold them to the cloud's far ends.
    """
    points, weights, emphasis = (values[weights > 1e-12 * weights.max()] for values in (points, weights, emphasis))
    dimension, root = points.shape[1], np.sqrt(weights * emphasis / (weights @ emphasis))
    worth, terms = 1 / np.sum(root**4), _terms(dimension)
    mean = root**2 @ points
    left = root[:, None] * (points - mean)  # what the terms so far do not explain
    floor = 1e-7 * np.linalg.norm(left, axis=0) + 1e-300
    factors = np.ones((dimension + 1, len(points)))
    # The terms so far, made orthonormal, and how each is made of them.
    basis, recipes = root[:, None], np.eye(len(terms), 1)
    explained, linear = np.zeros((1, dimension)), np.ones(1, bool)
    coefficients, chosen, log_det = np.zeros((dimension, len(terms))), list[int](), 0.0

    def new_terms(own: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        factors[len(chosen) + 1] = own / root
        columns = (factors[terms[places]].prod(axis=1) * root).T
        overlap = basis.T @ columns
        columns -= basis @ overlap
        gram = columns.T @ columns
        mixing = np.linalg.inv(np.linalg.cholesky(gram + 1e-9 * np.trace(gram) * np.eye(len(gram)))).T
        return columns @ mixing, overlap, mixing

    def volume(coordinate: int, rest: list[int], places: np.ndarray) -> float:
        """The ln of the cloud's volume, were this coordinate next."""
        size = np.linalg.norm(left[:, coordinate]) + floor[coordinate]
        added = new_terms(left[:, coordinate] / size, places)[0]
        others = [n for n in rest if n != coordinate]
        remainder = left[:, others] - added @ (added.T @ left[:, others])
        return float(np.log(size) + np.linalg.slogdet(remainder.T @ remainder + np.diag(floor[others] ** 2))[1] / 2)

    for number in range(1, dimension + 1):
        rest, places = [n for n in range(dimension) if n not in chosen], np.flatnonzero(terms[:, -1] == number)
        if basis.shape[1] + len(places) + len(rest) > worth / _POINTS_A_TERM:
            places = places[:1]
        searching = order is None and len(places) > 2
        own = order[number - 1] if order else min(rest, key=lambda n: volume(n, rest, places)) if searching else rest[0]
        chance = np.linalg.norm(left[:, own]) / np.sqrt(max(worth - basis.shape[1], 1))
        kept = linear | (np.abs(explained[:, own]) > _SIGNIFICANT * chance)
        remainder = left[:, own] + basis @ (explained[:, own] * ~kept)
        size = np.linalg.norm(remainder) / np.sqrt(max(1 - kept.sum() / worth, 0.25)) + floor[own]
        coefficients[own] = recipes @ (explained[:, own] * kept)
        coefficients[own, 0] += mean[own]
        coefficients[own, places[0]] = size
        log_det += np.log(size)

        added, overlap, mixing = new_terms(remainder / size, places)
        shares = added.T @ left
        left = left - added @ shares
        recipes = np.hstack([recipes, (np.eye(len(terms))[:, places] - recipes @ overlap) @ mixing])
        basis, explained = np.hstack([basis, added]), np.vstack([explained, shares])
        linear = np.r_[linear, np.arange(len(places)) == 0]
        chosen.append(own)
    numbers, weights = factors[1:], weights / weights.sum()
    centred = numbers - (numbers @ weights)[:, None]
    white = centred / np.sqrt(centred**2 @ weights + 1e-12)[:, None]
    flares = np.tril((white**2 - 1) * weights @ _levelled(white).T / 2, -1)
    flares = np.where(np.abs(flares) > _SIGNIFICANT * np.sqrt(weights @ weights / 2), np.clip(flares, -0.5, 0.5), 0)
    skews = _skews(numbers * np.exp(-flares @ _levelled(white)), weights)
    return Shear(coefficients, skews, flares, float(log_det), tuple(chosen))


def _skews(numbers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Those that give a standard normal the median and tails of each of the `numbers`, which have `weights`."""
    levels = ndtr(np.array([-_TAIL, 0, _TAIL]))
    low, middle, high = np.quantile(numbers, levels, axis=1, weights=weights, method="inverted_cdf")
    slope = np.maximum((high - low) / (2 * _TAIL), 0.1)
    bend = np.clip(((high + low) / 2 - middle) / (np.hypot(_TAIL, 1) - 1), -0.8 * slope, 0.8 * slope)
    return np.array([middle - bend, slope, bend])
