"""The tests that raise flags on a finished fit."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from fit.keplerian import Orbits, host_signal
from fit.masses import mass_function
from fit.posterior import Solution, Star, by_period, take
from fit.residuals import keeping_every_point
from fit.search import SPARSE_EPOCHS, Search
from fit.star_priors import Planet
from fit.tables import Draws

Finding = tuple[str, str, int | None]  # flag, reason, planet index

SECURE_MODE_WEIGHT = 0.9
_SAMPLING_PERIODS = {"the lunar month": 29.5306, "half a year": 182.625, "a year": 365.25}
_SIDEREAL_DAY = 0.99727
_SHORTEST_ALIASED = 10.0  # days
_POSSIBLE_ODDS, _SECURE_ODDS = 5.0, 300.0
_WIDEST_PHASE_GAP = 0.4
_EXCESS_JITTER = 8.0  # in median errors
_MOST_OUTLIERS = 0.1
_MOST_SHIFT = 2.0  # between the fits with and without outliers, in their joint standard deviations
_CREDIBLE_ODDS = 0.01
_IMPLAUSIBLE_MASS = 100.0  # suns, of the mass function


def vet(
    search: Search, draws: Draws, slots: list[int], weights: np.ndarray, best: Solution, planets: int, trend: bool
) -> Iterator[Finding]:
    """`best` describes the posterior with the `planets` that are reported, and `weights` are those of their periods."""
    star = search.star
    leading = {name: values[draws["mode"] == 0] for name, values in draws.items()}
    yield from _scatter(star, best)
    yield from _discounting(search, leading, best, planets, trend)
    yield from _count(search, best, planets)
    yield from _unsampled(search, planets)
    if planets:
        yield from _competing_periods(weights, float(np.mean(draws["mode"] == 0)))
        yield from _crossing(leading)
        orbits = by_period(best.parameters.orbits)
        for n, slot in enumerate(slots):
            yield from _prior_edge(star.priors.planets(planets)[slot], leading, n, star.observations.baseline)
            yield from _period(star, leading["period"][:, n], n)
            yield from _mass(star, leading, n)
            yield from _coverage(star, leading, n)
            yield from _correlated_noise(star, best, Orbits(*(values[n : n + 1] for values in orbits)), n)


def _discounting(search: Search, draws: Draws, best: Solution, planets: int, trend: bool) -> Iterator[Finding]:
    """Whether the answer rests on taking some points for outliers."""
    star, wild = search.star, best.inlier < 0.5
    if not wild.any():
        return
    points = "one point" if wild.sum() == 1 else f"{wild.sum()} points"
    if len(wild) <= SPARSE_EPOCHS and search.most:
        yield "rests_on_outlier", f"the fit discounts {points} of only {len(wild)}, which an orbit might explain", None
    elif not planets:
        if search.log_odds(1, 0) > np.log(_CREDIBLE_ODDS) and (search.best(1).best.inlier[wild] > 0.5).any():
            yield "rests_on_outlier", f"the fit discounts {points}, which an eccentric orbit might explain", None
    else:
        others = [take(modes.parameters, slice(4)) for key, modes in search.models.items() if key == (planets, trend)]
        if (kept := keeping_every_point(star, trend, best, others, search.rng)) is not None:
            for n, shift in _shifts(draws, by_period(kept.orbits)):
                yield "rests_on_outlier", f"planet {n + 1} rests on discounting {points}: otherwise its {shift}", n


def _shifts(draws: Draws, orbits: Orbits) -> Iterator[tuple[int, str]]:
    """For each planet that `orbits` puts elsewhere than the draws do, the element that differs most."""
    other = {"period": 1 / orbits.frequency, "k": np.hypot(orbits.k_cos, orbits.k_sin), "e": orbits.e}
    for n in range(len(orbits.e)):
        shifts = []
        for name, values in other.items():
            pair = draws[name][:, n], values[n]
            (low, ours, high), (other_low, theirs, other_high) = (np.percentile(x, [16, 50, 84]) for x in pair)
            # Circular draws can leave e with no interval at all.
            width = math.hypot(*map(np.std, pair)) if name == "e" else np.hypot(high - low, other_high - other_low) / 2
            shifts.append((abs(theirs - ours) / (width + 1e-9 * ours + 1e-300), name, ours, theirs))
        shift, name, ours, theirs = max(shifts)
        if shift > _MOST_SHIFT:
            digits = max(3, int(np.log10(max(ours, theirs) / abs(theirs - ours))) + 2)
            yield n, f"{name} is {theirs:.{digits}g}, not {ours:.{digits}g}"


def _count(search: Search, best: Solution, planets: int) -> Iterator[Finding]:
    if planets == 0 and (log_odds := search.log_odds(1, 0)) > np.log(_POSSIBLE_ODDS):
        yield "possible_planet", f"a planet is favoured by {np.exp(log_odds):.0f} to 1, too little to report", None
    if planets > search.fewest and planets == search.star.settings.max_planets:
        yield "planet_limit", f"the search stopped at max_planets = {planets}", None
    known, orbits = len(search.star.priors.known), best.parameters.orbits
    if planets <= known:
        return
    slot = known + (np.hypot(orbits.k_cos, orbits.k_sin) * np.sqrt(1 - orbits.e))[known:].argmin()
    n = int((orbits.frequency > orbits.frequency[slot]).sum())
    if (log_odds := search.log_odds(planets, planets - 1)) < np.log(_SECURE_ODDS):
        yield "weak_signal", f"the odds of planet {n + 1} are only {np.exp(log_odds):.3g} to 1", n


def _unsampled(search: Search, planets: int) -> Iterator[Finding]:
    """The dense routes cover all periods, and the others only the modes."""
    if planets and not search.measured and (share := search.floor_share(search.best(planets))) > 1 - SECURE_MODE_WEIGHT:
        yield "competing_period", f"periods that are not in the draws hold about {share:.0%} of the probability", None


def _prior_edge(planet: Planet, draws: Draws, n: int, baseline: float) -> Iterator[Finding]:
    """A limit of zero on K is physics, and a period beyond the data has its own flag."""
    bounds = [("k", planet.k.high), ("period", planet.period.low), ("period", planet.period.high)]
    for name, bound in bounds[: 3 if planet.period.high < baseline else 2]:
        low, middle, high = np.percentile(draws[name][:, n], [16, 50, 84])
        if not getattr(planet, name).fixed and abs(middle - bound) < min(0.75 * (high - low), 0.2 * bound):
            yield "prior_edge", f"the {name} of planet {n + 1} is pressed against its prior's limit of {bound:.4g}", n


def _scatter(star: Star, best: Solution) -> Iterator[Finding]:
    observations, wild = star.observations, int((best.inlier < 0.5).sum())
    if wild > max(_MOST_OUTLIERS * len(observations), 1):
        yield "many_outliers", f"{wild} of {len(observations)} points were discounted as outliers", None
    ratio = float(np.median(np.sqrt(best.variance - observations.error**2 + 1e-300) / observations.error))
    if ratio > _EXCESS_JITTER:
        yield "excess_scatter", f"the unexplained scatter is {ratio:.0f} times the stated errors", None


def _competing_periods(weights: np.ndarray, joint: float) -> Iterator[Finding]:
    if joint < SECURE_MODE_WEIGHT:
        for n in np.flatnonzero(weights <= max(SECURE_MODE_WEIGHT, weights.min())).tolist():
            yield (
                "competing_period",
                f"other periods for planet {n + 1} hold {1 - weights[n]:.0%} of the probability",
                n,
            )


def _crossing(draws: Draws) -> Iterator[Finding]:
    size = draws["period"] ** (2 / 3)
    for inner, outer in itertools.combinations(range(size.shape[1]), 2):
        if (size[:, inner] * (1 + draws["e"][:, inner]) > size[:, outer] * (1 - draws["e"][:, outer])).mean() > 0.5:
            for n in (inner, outer):
                yield "crossing_orbits", f"the orbits of planets {inner + 1} and {outer + 1} cross", n


def _period(star: Star, periods: np.ndarray, n: int) -> Iterator[Finding]:
    period, baseline = float(np.median(periods)), star.observations.baseline
    if _is_known(star, period):
        return
    if np.percentile(periods, 84) > baseline:
        yield "long_period", f"the period of planet {n + 1} may be longer than the {baseline:.4g} d of data", n
    # Nightly data tell these apart by the hour of each exposure, which is where noise is least white.
    beat = min(abs(1 / period - harmonic / _SIDEREAL_DAY) for harmonic in (1, 2))
    if beat < 1 / _SHORTEST_ALIASED:
        yield (
            "sampling_period",
            f"planet {n + 1} may be the daily alias of a period near {1 / max(beat, 1e-9):.3g} d",
            n,
        )
    for name, cadence in _SAMPLING_PERIODS.items():
        if abs(1 / period - 1 / cadence) < min(0.5 / baseline, 0.05 / cadence):
            yield "sampling_period", f"the period of planet {n + 1} is close to {name}", n


def _mass(star: Star, draws: Draws, n: int) -> Iterator[Finding]:
    least = np.percentile(mass_function(*(draws[name][:, n] for name in ("period", "k", "e"))), 16)
    if star.observations.unit == "m/s" and least > _IMPLAUSIBLE_MASS:
        yield "suspect_input", f"companion {n + 1} would weigh over {least:.0f} solar masses: check the units", n


def _coverage(star: Star, draws: Draws, n: int) -> Iterator[Finding]:
    period = float(np.median(draws["period"][:, n]))
    phases = np.sort(star.time / period % 1)
    gap = np.diff(phases, append=phases[0] + 1).max()
    low, high = np.percentile(draws["k"][:, n], [16, 84])
    if _is_known(star, period) or period > star.observations.baseline:
        return
    if gap > _WIDEST_PHASE_GAP:
        yield "phase_coverage", f"{gap:.0%} of the orbit of planet {n + 1} has no data", n
    elif high > 1.6 * low and np.median(draws["e"][:, n]) > 0.5:
        yield "phase_coverage", f"the periastron of planet {n + 1} is barely observed, so K is uncertain", n


def _correlated_noise(star: Star, best: Solution, orbit: Orbits, n: int) -> Iterator[Finding]:
    """Whether the signal would still stand out if each run of nearby epochs shared its noise."""
    if star.priors.gp or _is_known(star, 1 / orbit.frequency.item()):
        return
    index, weights = star.observations.instrument_index, best.weights
    curve = host_signal(star.model, star.time[:, None], orbit)[:, 0]
    curve -= (np.bincount(index, weights * curve) / np.bincount(index, weights))[index]
    template, noise = curve * np.sqrt(weights), best.residual * np.sqrt(weights)
    inflation = 1.0
    for span in (0.4, 4.0, 40.0):
        run = np.unique(np.floor(star.time / span) * 100 + index, return_inverse=True)[1]
        sizes = np.bincount(run)
        pairs = sizes @ sizes - len(run)
        if pairs:
            shared = (np.bincount(run, noise) ** 2).sum() - noise @ noise
            coherent = (np.bincount(run, template) ** 2).sum() / (template @ template) - 1
            inflation = max(inflation, 1 + np.clip(shared / pairs / np.mean(noise**2), 0, 1) * coherent)
    trials = 1 + orbit.frequency.item() * star.observations.baseline
    if inflation > 1.15 and template @ template / inflation / 2 < np.log(trials) + 14:
        yield "correlated_noise", f"planet {n + 1} is weak given that nearby epochs share their noise", n


def _is_known(star: Star, period: float) -> bool:
    """Whether the user's prior, and not these data, sets this period."""
    ranges = (planet.period.quantile(np.array([0.001, 0.999])) for planet in star.priors.known)
    return any(high < 1.05 * low and low * 0.999 <= period <= high * 1.001 for low, high in ranges)
