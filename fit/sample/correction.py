"""Turns variational fits into draws from the exact posterior by importance sampling, or says why it cannot.

A variational fit errs on the narrow side, and its own draws never visit what it misses, so their weights
can look healthy. Most of the draws therefore come from wider distributions, and short Markov chains
look for probability that even those do not reach.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln, softmax

from fit.runtime.target import LANES
from fit.sample.adaptation import refitted
from fit.sample.base import MIN_ESS, Problem, Samples
from fit.sample.exploration import explore
from fit.sample.variational import Approximation, separate_modes
from fit.stats import psis
from fit.stats.mixture import Mixture, log_sum_exp

_AIMED_ESS = 1000
_BATCH = 8192
_FEWEST_BATCHES, _MOST_BATCHES = 2, 16
_WIDE_DEGREES = 4.0
_WEIGHTY_MODE, _MODE_ESS = 0.05, 20.0
_HEAVY_DRAW = 0.02  # where one draw would carry this share of all the weight, draws are too rare to measure anything
_WAVES = 2
_MOST_UNREACHED = 0.01  # short chains find only a part of what is missing

LogDensity = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class _Proposal:
    """A mixture of the fits, the fits fed with heavy-tailed noise, and a mixture that covers every starting mode."""

    fits: list[Approximation]
    modes: Mixture
    shares: np.ndarray  # in that order, summing to one

    def sample(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """`count` points (point, dimension) from `rng`, grouped by the part that they came from."""
        counts = rng.multinomial(count, self.shares)
        parts = [self._modes().sample(rng, counts[2 * len(self.fits) :].sum())]
        for fit, plain, wide in zip(self.fits, counts, counts[len(self.fits) :], strict=False):
            noise = rng.standard_normal((plain + wide, len(fit.centre)))
            noise[plain:] = rng.standard_t(_WIDE_DEGREES, noise[plain:].shape)
            parts.append(fit.push(noise))
        return np.concatenate(parts)

    def log_parts(self, points: np.ndarray) -> np.ndarray:
        """Each part's weighted log density (part, point) at `points` (point, dimension)."""
        pulled, split = [fit.pull(points) for fit in self.fits], 2 * len(self.fits)
        fitted = np.array([base(noise) - log_det for base in (_log_normal, _log_wide) for noise, log_det in pulled])
        modes = self._modes().log_parts(points) + np.log(self.shares[split:].sum())
        return np.concatenate([fitted + np.log(self.shares[:split, None]), modes])

    def _modes(self) -> Mixture:
        shares = self.shares[2 * len(self.fits) :]
        return replace(self.modes, weights=shares / shares.sum())


def correct(problem: Problem, fits: list[Approximation], rng: np.random.Generator) -> Samples:
    """Draws of the exact posterior of `problem`, resampled by `rng` from a proposal built on its variational `fits`."""
    exact = _finite_or_impossible(problem.exact_log_density or problem.target.log_density)
    fit_weights, elbo, elbo_err = _combine(fits, exact, rng)
    proposal = _tuned_proposal(fits, fit_weights, problem, exact, rng)
    count = LANES * -(-max(problem.draws, _AIMED_ESS) // LANES)
    most = np.clip(_MOST_BATCHES * 20 / max(problem.target.cost, problem.target.dimension), 4, _MOST_BATCHES)

    explored = None
    batches: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    while True:
        # Doubling leaves few chances to stop on a lucky k̂.
        for _ in range(max(len(batches), _FEWEST_BATCHES)):
            points = proposal.sample(rng, _BATCH)
            parts = proposal.log_parts(points)
            homes = problem.modes.log_parts(points).argmax(axis=0)
            batches.append((points, exact(points) - log_sum_exp(parts, axis=0), homes))
        points, log_ratios, homes = (np.concatenate(column) for column in zip(*batches, strict=True))
        smoothed = psis.smooth(log_ratios)
        chosen = psis.resample(smoothed.weights, count, rng)
        ess = min(smoothed.ess, count**2 / float(np.sum(np.bincount(chosen) ** 2)))
        if explored is None:
            explored = _explored_ratios(problem, proposal, exact, points, log_ratios, rng)
        unreached = float(np.mean(explored > smoothed.ln_z + np.log(_HEAVY_DRAW * len(points))))
        faults = _faults(smoothed.khat, unreached, _least_mode_ess(problem.modes, log_ratios, homes))
        if (not faults and ess >= MIN_ESS and smoothed.ess >= _AIMED_ESS) or 2 * len(batches) > most:
            break

    diagnostics = {"elbo": elbo, "elbo_err": elbo_err, "khat": smoothed.khat, "unreached": unreached}
    diagnostics |= {"ln_z": smoothed.ln_z, "ln_z_err": smoothed.ln_z_err}
    return Samples(points[chosen].reshape(LANES, count // LANES, -1), ess, None, faults, diagnostics)


def _explored_ratios(
    problem: Problem,
    proposal: _Proposal,
    exact: LogDensity,
    points: np.ndarray,
    log_ratios: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """The heaviest points mark the edge of what the proposal covers, and each wave of chains sets out from there."""
    waves = []
    for _ in range(_WAVES):
        points = explore(problem.target, problem.modes, points[np.argsort(log_ratios)[-LANES:]], rng)
        waves.append(log_ratios := exact(points) - log_sum_exp(proposal.log_parts(points), axis=0))
    return np.concatenate(waves)


def _faults(khat: float, unreached: float, mode_ess: float) -> tuple[str, ...]:
    if not khat <= psis.MAX_KHAT:
        return (f"the variational fit is too far from the posterior to correct (k-hat {khat:.2f})",)
    if unreached > _MOST_UNREACHED:
        return ("the variational fit misses part of the posterior",)
    return ("the variational fit could not weigh one of the modes",) if mode_ess < _MODE_ESS else ()


def _least_mode_ess(modes: Mixture, log_ratios: np.ndarray, homes: np.ndarray) -> float:
    """A mode that was sampled badly seems to have no weight, which the overall figures cannot show."""
    least = np.inf
    for group in separate_modes(modes):
        if modes.weights[group].sum() >= _WEIGHTY_MODE:
            own = log_ratios[np.isin(homes, group) & np.isfinite(log_ratios)]
            least = min(least, 1 / np.sum(softmax(own) ** 2) if own.size else 0.0)
    return least


def _combine(fits: list[Approximation], exact: LogDensity, rng: np.random.Generator) -> tuple[np.ndarray, float, float]:
    """Weights for the fits in proportion to exp(ELBO), and that mixture's uncorrected ELBO with its error."""
    dimension = len(fits[0].centre)
    points = np.concatenate([fit.push(rng.standard_normal((_BATCH // 2, dimension))) for fit in fits])
    pulled = (fit.pull(points) for fit in fits)
    log_p = exact(points).reshape(len(fits), -1)  # (source, draw)
    log_q = np.array(
        [(_log_normal(noise) - log_det).reshape(log_p.shape) for noise, log_det in pulled]
    )  # (fit, source, draw)

    # Each fit is cut to the posterior's support, without which its ELBO would be −∞.
    inside = np.isfinite(log_p)
    counts = inside.sum(axis=1)
    if not counts.any():
        return np.full(len(fits), 1 / len(fits)), -np.inf, np.inf
    counts = np.maximum(counts, 1)
    log_q -= np.log(counts / log_p.shape[1])[:, None, None]
    own = np.sum(log_p - np.einsum("ffd->fd", log_q), axis=1, where=inside) / counts
    own[~inside.any(axis=1)] = -np.inf
    log_weights = own - log_sum_exp(own)
    gaps = np.where(inside, log_p - log_sum_exp(log_q + log_weights[:, None, None], axis=0), 0.0)
    means = gaps.sum(axis=1) / counts
    variances = np.sum((gaps - means[:, None]) ** 2, axis=1, where=inside) / counts**2
    weights = np.exp(log_weights)
    return weights, float(weights @ means), float(np.sqrt(weights**2 @ variances))


def _tuned_proposal(
    fits: list[Approximation], fit_weights: np.ndarray, problem: Problem, exact: LogDensity, rng: np.random.Generator
) -> _Proposal:
    """A trial batch, and short chains sent out from it, show the defensive mixture what it has to cover."""
    fitted = 0.8 * fit_weights + 0.2 / len(fits)

    def defended(modes: Mixture) -> _Proposal:
        shares = np.concatenate([0.3 * fitted, 0.3 * fitted, 0.3 * modes.weights + 0.1 / len(modes)])
        return _Proposal(fits, modes, shares / shares.sum())

    trial = defended(problem.modes)
    points = trial.sample(rng, _BATCH)
    smoothed = psis.smooth(exact(points) - log_sum_exp(trial.log_parts(points), axis=0))
    points = points[psis.resample(smoothed.weights, int(np.clip(smoothed.ess, LANES, _BATCH / 2)), rng)]
    points = np.concatenate([points, explore(problem.target, problem.modes, points[:LANES], rng)])
    values = exact(points)
    possible = np.isfinite(values)
    return defended(refitted(problem.modes, points[possible], values[possible], rng))


def _finite_or_impossible(log_density: LogDensity) -> LogDensity:
    return lambda points: np.nan_to_num(log_density(points), nan=-np.inf, posinf=-np.inf, neginf=-np.inf)


def _log_normal(noise: np.ndarray) -> np.ndarray:
    return -(np.einsum("ni,ni->n", noise, noise) + noise.shape[1] * np.log(2 * np.pi)) / 2


def _log_wide(noise: np.ndarray) -> np.ndarray:
    """Student-t in each coordinate apart, because one parameter, such as a small jitter, can have a long tail alone."""
    exponent = (_WIDE_DEGREES + 1) / 2
    constant = gammaln(exponent) - gammaln(_WIDE_DEGREES / 2) - np.log(np.pi * _WIDE_DEGREES) / 2
    return noise.shape[1] * constant - exponent * np.log1p(noise**2 / _WIDE_DEGREES).sum(axis=1)
