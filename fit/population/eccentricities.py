"""The distribution of eccentricities: a circular share, and a beta distribution for the rest.

Each planet's draws are reweighted from its own prior (Hogg et al. 2010), and the likelihood is divided by the share of
the population that the survey would recover.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from fit.errors import InputError
from fit.population.planets import E_EDGES, Counted
from fit.population.rates import DRAWS

# The uniform priors of the circular share, and of the two arguments of `beta_shape`.
RANGES = np.array([[0.0, 1.0], [np.log(0.5), np.log(10.0)], [0.03, 1.0]])
_FEWEST_PLANETS = 5.0
_LEAST_SHARE = 0.02  # a planet that is less likely to count has too few draws to reweight
_REACH = 0.9  # the e that every prior must allow
_EDGES = np.sin(np.linspace(0, np.pi / 2, 17)) ** 2  # of the first grid, as shares of each range
_QUANTILES, _REFINEMENTS = special.ndtr(np.linspace(-3.5, 3.5, 24)), 3
_FEWEST_DRAWS, _DOUBTFUL, _MOST_NOISE = 10.0, 0.1, 1.0
_MOST_UNCONVERGED = 0.2


class Refusal(InputError):
    """The draws or the injections cannot bear an answer."""


class Eccentricities(NamedTuple):
    """Draws of the distribution, which is cut at the highest e that the planets' priors allow."""

    circular_share: np.ndarray  # zero if no prior allows a circular orbit
    a: np.ndarray
    b: np.ndarray
    highest: float
    planets: float  # how many it rests on
    fewest_draws: float  # the effective number of the planet that has fewest, in the median

    def below(self, e: np.ndarray) -> np.ndarray:
        """(draw, e): the share of all orbits, circular ones included, that have at most each `e`."""
        circular = self.circular_share[:, None]
        return circular + (1 - circular) * _beta_cdf(self.a, self.b, e, self.highest)

    def above(self, e: float) -> np.ndarray:
        """(draw,): the share of all orbits beyond `e`. One less `below` would round a small share to nothing."""
        tail, beyond = (special.betainc(self.b, self.a, 1 - each) for each in (min(e, self.highest), self.highest))
        return (1 - self.circular_share) * (tail - beyond) / (1 - beyond)

    @property
    def cells(self) -> np.ndarray:
        """(draw, cell of e): the share of the orbits in each."""
        return np.diff(self.below(E_EDGES), prepend=0)

    @property
    def mean(self) -> np.ndarray:
        """(draw,): of all orbits."""
        a, b = self.a, self.b
        cut = special.betainc(a + 1, b, self.highest) / special.betainc(a, b, self.highest)
        return (1 - self.circular_share) * a / (a + b) * cut


def eccentricity_distribution(
    planets: Sequence[Counted], density: np.ndarray, selection: np.ndarray | None, rng: np.random.Generator
) -> Eccentricities:
    """That which `planets` were drawn from, by draws from `rng`. Raises Refusal if the answer cannot be trusted.

    `density` (bin,) is the population's, or zero where planets do not count. `selection` (cell of e,) is the
    relative chance that a planet is recovered, if that is known.
    """
    planets = [planet for planet in planets if planet.share(density > 0) >= _LEAST_SHARE]
    shares = np.array([planet.share(density > 0) for planet in planets])
    _require_fit_to_reweight(planets, shares)
    if selection is None:
        raise Refusal("too few injections lie in the bins to tell how completeness depends on e; inject more")
    likelihood = _Likelihood(planets, shares, density, selection)
    points = _sample(likelihood, rng)
    fewest = likelihood.require_enough_draws(points[:, :200])
    return Eccentricities(points[0], *beta_shape(*points[1:]), likelihood.highest, float(shares.sum()), fewest)


def _require_fit_to_reweight(planets: Sequence[Counted], shares: np.ndarray) -> None:
    if shares.sum() < _FEWEST_PLANETS:
        raise Refusal(
            f"the bins hold {shares.sum():.1f} planets, and a distribution takes at least {_FEWEST_PLANETS:g}"
        )
    for planet in planets:
        if (prior := planet.e_prior).low > 0 or prior.high < _REACH:
            allowed = f"e = {prior.low:g}" if prior.fixed else f"e from {prior.low:g} to {prior.high:g}"
            raise Refusal(f"{_name(planet)} was fitted with {allowed}, so its draws say nothing of other values")
    if 0 < len(lacking := [planet for planet in planets if planet.p_eccentric == 1]) < len(planets):
        raise Refusal(f"{_name(lacking[0])} was not allowed a circular orbit, though other planets were")
    doubtful = shares[[not planet.converged for planet in planets]].sum()
    if doubtful > _MOST_UNCONVERGED * shares.sum():
        raise Refusal(f"{doubtful:.0f} of the {shares.sum():.0f} planets are of stars flagged not_converged")


def _name(planet: Counted) -> str:
    return f"planet {planet.number} of {planet.star}"


class _Likelihood:
    def __init__(
        self, planets: Sequence[Counted], shares: np.ndarray, density: np.ndarray, selection: np.ndarray
    ) -> None:
        self._planets, self._shares, self._recovered = planets, shares, selection
        self.highest, self.spiked = min(planet.e_prior.high for planet in planets), planets[0].p_eccentric < 1
        self._weights, self._squares = np.zeros((2, len(planets), len(E_EDGES)))
        for weights, squares, planet in zip(self._weights, self._squares, planets, strict=True):
            prior = np.append(1 - planet.p_eccentric, planet.p_eccentric * np.diff(planet.e_prior.cdf(E_EDGES)))
            factor = density[planet.bins] / np.maximum(prior[planet.cells], 1e-30)
            weights += np.bincount(planet.cells, planet.weights * factor, len(E_EDGES))
            squares += np.bincount(planet.cells, planet.squares * factor**2, len(E_EDGES))

    def on_grid(self, circular: np.ndarray, log_a: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """ln L (circular, log_a, mean)."""
        slab = self._slab(*(values.ravel() for values in np.meshgrid(log_a, mean, indexing="ij")))
        rows, powers = np.vstack([self._weights, self._recovered]), np.append(self._shares, -self._shares.sum())
        spike, eccentric = rows[:, :1], rows[:, 1:] @ slab.T
        values = [powers @ np.log(share * spike + (1 - share) * eccentric + 1e-300) for share in circular]
        return np.reshape(values, (len(circular), len(log_a), len(mean)))

    def _slab(self, log_a: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return np.diff(_beta_cdf(*beta_shape(log_a, mean), E_EDGES, self.highest))

    def require_enough_draws(self, points: np.ndarray) -> float:
        """The median over `points` (3, draw) of the posterior of the fewest effective draws that any planet keeps."""
        cells = np.column_stack([points[0], (1 - points[0, :, None]) * self._slab(*points[1:])])
        totals = cells @ self._weights.T + 1e-150
        effective = np.where(self._shares > 0.5, totals**2 / (cells**2 @ self._squares.T + 1e-300), np.inf)
        advice = "Fit again with more --draws, or with a prior on e that is nearer the population's"
        if np.mean(effective.min(axis=1) < _FEWEST_DRAWS) > _DOUBTFUL:
            low = np.quantile(np.minimum(effective, 1e9), _DOUBTFUL, axis=0)
            name = _name(self._planets[int(low.argmin())])
            raise Refusal(f"once reweighted, {name} rests on {low.min():.1f} effective draws. {advice}")
        # The Monte Carlo variance of the differences in ln L across the posterior, which are what shape it.
        noise = 0.0
        for planet, share, squares, total in zip(self._planets, self._shares, self._squares, totals.T, strict=True):
            noise += share**2 * (cells / total[:, None]).var(axis=0) @ squares / max(planet.independent, 1e-3)
        if noise > _MOST_NOISE:
            raise Refusal(f"the draws' own scatter moves ln L by {noise**0.5:.1f}, as much as the data do. {advice}")
        return float(np.median(effective.min(axis=1)))


def _sample(likelihood: _Likelihood, rng: np.random.Generator) -> np.ndarray:
    """(3, draw), from a grid that gains edges at the posterior's quantiles.

    It starts finest at its ends: many round orbits put narrow ridges at a circular share of one, and at the least mean.
    """
    low, high = (RANGES * np.array([[likelihood.spiked], [1], [1]])).T[:, :, None]
    edges = [_EDGES] * 3
    for refinement in range(_REFINEMENTS + 1):
        middles = (
            start + span * (own[1:] + own[:-1]) / 2 for start, span, own in zip(low, high - low, edges, strict=True)
        )
        log_likelihood = likelihood.on_grid(*middles)
        weights = np.exp(log_likelihood - log_likelihood.max()) * np.einsum("i,j,k->ijk", *map(np.diff, edges))
        weights /= weights.sum()
        if refinement < _REFINEMENTS:
            below = (np.append(0, weights.sum(axis=others).cumsum()) for others in ((1, 2), (0, 2), (0, 1)))
            edges = [np.union1d(_EDGES, np.interp(_QUANTILES, *each)) for each in zip(below, edges, strict=True)]
    cells = np.unravel_index(rng.choice(weights.size, DRAWS, p=weights.ravel()), weights.shape)
    return low + (high - low) * [rng.uniform(own[n], own[n + 1]) for own, n in zip(edges, cells, strict=True)]


def beta_shape(log_a: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """a and b, from `log_a` and the `mean` as a share of that at b = 1.

    With a smaller b the density would rise without bound towards e = 1, where no survey could rule it out.
    """
    a = np.exp(log_a)
    return a, (a + 1) / mean - a


def _beta_cdf(a: np.ndarray, b: np.ndarray, e: np.ndarray, highest: float) -> np.ndarray:
    a, b = a[:, None], b[:, None]
    return special.betainc(a, b, np.minimum(e, highest)) / special.betainc(a, b, highest)
