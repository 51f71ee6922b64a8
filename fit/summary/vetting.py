"""The tests that raise flags on a finished fit."""

import itertools
import math
from collections.abc import Iterator, Mapping

import numpy as np

from fit.model.family import ModelFamily
from fit.model.parameters import Orbits
from fit.model.star_priors import Planet
from fit.model.velocities import PointFit
from fit.sample.routes import Inference
from fit.search.record import SearchResult
from fit.stats.quantiles import median, percentile
from fit.summary.binary import binary_doubts
from fit.summary.draws import Draws
from fit.summary.flags import Finding, Flag
from fit.summary.masses import mass_function
from fit.summary.orbit_doubts import interacting, resonant_pair, unseen_periastron
from fit.summary.residuals import keeping_every_point

Values = Mapping[str, np.ndarray]  # the draws of the leading mode

SECURE_MODE_WEIGHT = 0.9
_SAMPLING_PERIODS = {"the lunar month": 29.5306, "half a year": 182.625, "a year": 365.25}
_SIDEREAL_DAY = 0.99727
_SHORTEST_ALIASED = 10.0  # days
SECURE_ODDS = 300.0
_WIDEST_PHASE_GAP = 0.4
_EXCESS_JITTER = 8.0  # in median errors
_MOST_OUTLIERS = 0.1
_MOST_SHIFT = 2.0  # between the fits with and without outliers, in their joint standard deviations
_CREDIBLE_ODDS = 0.01
_IMPLAUSIBLE_MASS = 100.0  # suns, of the mass function


def vet(inference: Inference, draws: Draws, best: PointFit, rng: np.random.Generator) -> Iterator[Finding]:
    """What is doubtful in `inference`, its `draws` and their typical fit, `best`. `rng` serves a second opinion."""
    search, family, planets = inference.search, inference.search.family, inference.key.planets
    if doubt := inference.doubt:
        yield from (Finding(Flag.NOT_CONVERGED, doubt, n) for n in (None, *range(planets)))
    yield from _scatter(family, best)
    yield from _discounting(inference, draws.leading, best, rng)
    yield from _count(search, best, planets)
    yield from _unsampled(search, planets)
    if draws.naming:
        yield from binary_doubts(search, draws.values, draws.naming)
    if planets:
        yield from competing_periods(draws.period_probabilities, draws.period_share)
        yield from _crossing(draws.leading)
        yield from interacting(draws.leading)
        orbits = best.parameters.orbits.by_period()
        for n, planet in enumerate(draws.planets):
            yield from _prior_edge(planet, draws.leading, n, family.baseline)
            yield from _period(family, draws.leading["period"][:, n], n)
            yield from _mass(family, draws.leading, n)
            yield from _coverage(family, draws.leading, n)
            yield from _correlated_noise(family, best, orbits.select([n]), n)
            if not draws.known[n] and not family.is_binary(n):
                yield from _activity(family, float(orbits.frequency[n, 0]), n)
                yield from resonant_pair(family, best, inference.key.trend, draws.leading, n)
            yield from unseen_periastron(family, draws.leading, n)


def _activity(family: ModelFamily, frequency: float, n: int) -> Iterator[Finding]:
    if suspicion := family.witnesses.suspicion(frequency):
        yield Finding(Flag.ACTIVITY_PERIOD, f"planet {n + 1} may be activity: {suspicion.reason}", n)


def _discounting(inference: Inference, draws: Values, best: PointFit, rng: np.random.Generator) -> Iterator[Finding]:
    """Whether the answer rests on taking some points for outliers."""
    search, wild = inference.search, best.inlier < 0.5
    if not wild.any():
        return
    points = "one point" if wild.sum() == 1 else f"{wild.sum()} points"
    if search.family.sparse and search.family.most_planets:
        yield Finding(
            Flag.RESTS_ON_OUTLIER, f"the fit discounts {points} of only {len(wild)}, which an orbit might explain"
        )
    elif not inference.key.planets:
        if (
            search.log_odds(1, 0) > np.log(_CREDIBLE_ODDS)
            and search.has_modes(1)
            and (search.best(1).best.inlier[wild] > 0.5).any()
        ):
            yield Finding(Flag.RESTS_ON_OUTLIER, f"the fit discounts {points}, which an eccentric orbit might explain")
    elif (orbits := keeping_every_point(search, inference.key, best, rng)) is not None:
        for n, shift in _shifts(draws, orbits):
            yield Finding(
                Flag.RESTS_ON_OUTLIER, f"planet {n + 1} rests on discounting {points}: otherwise its {shift}", n
            )


def _shifts(draws: Values, orbits: Orbits) -> Iterator[tuple[int, str]]:
    """For each planet that `orbits` puts elsewhere than the draws do, the element that differs most."""
    other = {"period": 1 / orbits.frequency, "k": orbits.k, "e": orbits.e}
    for n in range(len(orbits.e)):
        shifts = []
        for name, values in other.items():
            pair = draws[name][:, n], values[n]
            (low, ours, high), (other_low, theirs, other_high) = (percentile(x, [16, 50, 84]) for x in pair)
            # Circular draws can leave e with no interval at all.
            width = math.hypot(*map(np.std, pair)) if name == "e" else np.hypot(high - low, other_high - other_low) / 2
            shifts.append((abs(theirs - ours) / (width + 1e-9 * ours + 1e-300), name, ours, theirs))
        shift, name, ours, theirs = max(shifts)
        if shift > _MOST_SHIFT:
            digits = max(3, int(np.log10(max(ours, theirs) / abs(theirs - ours))) + 2)
            yield n, f"{name} is {theirs:.{digits}g}, not {ours:.{digits}g}"


def _count(search: SearchResult, best: PointFit, planets: int) -> Iterator[Finding]:
    if (more := search.probability_of_at_least(planets + 1)) > 0.5:
        which = "a further planet" if planets else "a planet"
        yield Finding(Flag.POSSIBLE_PLANET, f"{which} has a probability of {more:.0%}, too little to report")
    if planets > search.family.fewest_planets and planets == search.family.settings.max_planets:
        yield Finding(Flag.PLANET_LIMIT, f"the search stopped at max_planets = {planets}")
    known, orbits = len(search.family.priors.known), best.parameters.orbits
    if planets <= known:
        return
    slot = known + (orbits.k * np.sqrt(1 - orbits.e))[known:].argmin()
    n = int((orbits.frequency > orbits.frequency[slot]).sum())
    if (log_odds := search.log_odds(planets, planets - 1)) < np.log(SECURE_ODDS):
        yield Finding(Flag.WEAK_SIGNAL, f"the odds of planet {n + 1} are only {np.exp(log_odds):.3g} to 1", n)


def _unsampled(search: SearchResult, planets: int) -> Iterator[Finding]:
    """The routes that draw from the prior cover all periods, and the other only the modes."""
    share = search.share_between_modes(search.best(planets).key) if planets and not search.measured else 0.0
    if share > 1 - SECURE_MODE_WEIGHT:
        yield Finding(
            Flag.COMPETING_PERIOD, f"periods that are not in the draws hold about {share:.0%} of the probability"
        )


def _prior_edge(planet: Planet, draws: Values, n: int, baseline: float) -> Iterator[Finding]:
    """A limit of zero on K is physics, and a period beyond the data has its own flag."""
    bounds = [("k", planet.k.high), ("period", planet.period.low), ("period", planet.period.high)]
    for name, bound in bounds[: 3 if planet.period.high < baseline else 2]:
        if not getattr(planet, name).fixed and is_pressed(draws[name][:, n], bound):
            yield Finding(
                Flag.PRIOR_EDGE, f"the {name} of planet {n + 1} is pressed against its prior's limit of {bound:.4g}", n
            )


def is_pressed(draws: np.ndarray, bound: float) -> bool:
    """Whether `draws` of a positive quantity are heaped against this `bound`."""
    low, middle, high = percentile(draws, [16, 50, 84])
    return bool(abs(middle - bound) < min(0.75 * (high - low), 0.2 * bound))


def _scatter(family: ModelFamily, best: PointFit) -> Iterator[Finding]:
    observations, wild = family.observations, int((best.inlier < 0.5).sum())
    if wild > max(_MOST_OUTLIERS * len(observations), 1):
        yield Finding(Flag.MANY_OUTLIERS, f"{wild} of {len(observations)} points were discounted as outliers")
    excess = best.variance - family.velocities.data.variance[: len(observations), 0]
    if family.priors.correlated:  # which may have taken up a companion
        excess = excess + family.velocities.noise.covariance(best.parameters, family.time[:1], family.time[:1]).item()
    ratio = float(median(np.sqrt(np.maximum(excess, 0)) / observations.error))
    if ratio > _EXCESS_JITTER:
        yield Finding(Flag.EXCESS_SCATTER, f"the unexplained scatter is {ratio:.0f} times the stated errors")


def competing_periods(weights: np.ndarray, joint: float) -> Iterator[Finding]:
    """Given the `weights` of the planets' leading periods, and the share of the draws that has them all, `joint`."""
    if joint < SECURE_MODE_WEIGHT:
        for n in np.flatnonzero(weights <= max(SECURE_MODE_WEIGHT, weights.min())).tolist():
            yield Finding(
                Flag.COMPETING_PERIOD,
                f"other periods for planet {n + 1} hold {1 - weights[n]:.0%} of the probability",
                n,
            )


def _crossing(draws: Values) -> Iterator[Finding]:
    size = draws["period"] ** (2 / 3)
    for inner, outer in itertools.combinations(range(size.shape[1]), 2):
        if (size[:, inner] * (1 + draws["e"][:, inner]) > size[:, outer] * (1 - draws["e"][:, outer])).mean() > 0.5:
            for n in (inner, outer):
                yield Finding(Flag.CROSSING_ORBITS, f"the orbits of planets {inner + 1} and {outer + 1} cross", n)


def _period(family: ModelFamily, periods: np.ndarray, n: int) -> Iterator[Finding]:
    period, baseline = float(median(periods)), family.baseline
    if _is_known(family, period):
        return
    if percentile(periods, 84) > baseline:
        yield Finding(
            Flag.LONG_PERIOD, f"the period of planet {n + 1} may be longer than the {baseline:.4g} d of data", n
        )
    # Nightly data tell these apart by the hour of each exposure, which is where noise is least white.
    beat = min(abs(1 / period - harmonic / _SIDEREAL_DAY) for harmonic in (1, 2))
    if beat < 1 / _SHORTEST_ALIASED:
        yield Finding(
            Flag.SAMPLING_PERIOD,
            f"planet {n + 1} may be the daily alias of a period near {1 / max(beat, 1e-9):.3g} d",
            n,
        )
    for name, cadence in _SAMPLING_PERIODS.items():
        if abs(1 / period - 1 / cadence) < min(0.5 / baseline, 0.05 / cadence):
            yield Finding(Flag.SAMPLING_PERIOD, f"the period of planet {n + 1} is close to {name}", n)


def _mass(family: ModelFamily, draws: Values, n: int) -> Iterator[Finding]:
    least = percentile(mass_function(*(draws[name][:, n] for name in ("period", "k", "e"))), 16)
    if family.observations.unit == "m/s" and least > _IMPLAUSIBLE_MASS:
        yield Finding(
            Flag.SUSPECT_INPUT, f"companion {n + 1} would weigh over {least:.0f} solar masses: check the units", n
        )


def _coverage(family: ModelFamily, draws: Values, n: int) -> Iterator[Finding]:
    period = float(median(draws["period"][:, n]))
    phases = np.sort(family.time / period % 1)
    gap = np.diff(phases, append=phases[0] + 1).max()
    low, high = percentile(draws["k"][:, n], [16, 84])
    if _is_known(family, period) or period > family.baseline:
        return
    if gap > _WIDEST_PHASE_GAP:
        yield Finding(Flag.PHASE_COVERAGE, f"{gap:.0%} of the orbit of planet {n + 1} has no data", n)
    elif high > 1.6 * low and median(draws["e"][:, n]) > 0.5:
        yield Finding(Flag.PHASE_COVERAGE, f"the periastron of planet {n + 1} is barely observed, so K is uncertain", n)


def _correlated_noise(family: ModelFamily, best: PointFit, orbit: Orbits, n: int) -> Iterator[Finding]:
    """Whether the signal would still stand out if each run of nearby epochs shared its noise."""
    if family.weighs_nuisances or family.velocities.noise.correlated or _is_known(family, 1 / orbit.frequency.item()):
        return
    index, weights = family.observations.instrument_index, best.weights
    curve = np.array(family.velocities.keplerians.velocity(orbit, family.epochs.time))[:, 0]
    curve -= (np.bincount(index, weights * curve) / np.bincount(index, weights))[index]
    template, noise = curve * np.sqrt(weights), best.residual * np.sqrt(weights)
    inflation = 1.0
    for span in (0.4, 4.0, 40.0):
        run = np.unique(np.floor(family.time / span) * 100 + index, return_inverse=True)[1]
        sizes = np.bincount(run)
        pairs = sizes @ sizes - len(run)
        if pairs:
            shared = (np.bincount(run, noise) ** 2).sum() - noise @ noise
            coherent = (np.bincount(run, template) ** 2).sum() / (template @ template) - 1
            inflation = max(inflation, 1 + np.clip(shared / pairs / np.mean(noise**2), 0, 1) * coherent)
    trials = 1 + orbit.frequency.item() * family.baseline
    if inflation > 1.15 and template @ template / inflation / 2 < np.log(trials) + 14:
        yield Finding(Flag.CORRELATED_NOISE, f"planet {n + 1} is weak given that nearby epochs share their noise", n)


def _is_known(family: ModelFamily, period: float) -> bool:
    """Whether the user's prior, and not these data, sets this period."""
    ranges = (planet.period.quantile(np.array([0.001, 0.999])) for planet in family.priors.known)
    return any(high < 1.05 * low and low * 0.999 <= period <= high * 1.001 for low, high in ranges)
