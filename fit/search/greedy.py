"""How many planets, and whether a trend: add planets while the evidence asks for them."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from fit.errors import InputError
from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.noise.correlated import BLOCK, LABELS
from fit.model.parameters import Parameters, join
from fit.model.velocities import PointFit
from fit.search import starts
from fit.search.candidates import bayes_factor_between_modes
from fit.search.modes import Modes, find_modes, log_orderings, weigh_modes
from fit.search.record import SearchResult
from fit.search.scan import Scanner
from fit.stats.quantiles import median

_OUT_OF_THE_RUNNING = 5.0  # in ln Z: such a model keeps its Laplace evidence
_DECISIVE = 7.0  # in ln Z
_CLEARLY_BETTER = 2.5  # in ln Z, by Laplace's estimate
_LOUD = 6.0  # in errors
_STABLE_RATIO = 3.0  # of periods: nothing closer lasts around a binary (Holman & Wiegert 1999)

logger = logging.getLogger(__name__)


def without_planets(family: ModelFamily, rng: np.random.Generator) -> SearchResult:
    """The first step: the models of `family` that have no planet, weighed with draws from `rng`."""
    result = try_starts(SearchResult(family), *starts.without_planets(family), family.trends[0], rng)
    if not result.modes:
        raise InputError("the likelihood is zero wherever the priors allow: check their units and ranges")
    return result


def with_binary_described_or_not(family: ModelFamily, rng: np.random.Generator) -> ModelFamily:
    """`family`, whose first described orbit is the binary's, unless searches with `rng` show it to go round the binary.

    A table of known periods may be of eclipses, or of transiting planets.
    """
    priors, asked = family.priors, family.settings.planets
    longest = float(priors.known[0].period.quantile(0.001)) / _STABLE_RATIO
    if longest <= priors.blind.period.low or (asked is not None and asked <= len(priors.known)):
        return family
    inner = replace(priors.blind, period=priors.blind.period.within(0, longest))
    other = replace(family, priors=replace(priors, known=(inner, *priors.known)))
    described, blind = (add_planet(without_planets(each, rng), 0, rng).own_log_z(1) for each in (family, other))
    return other if blind > described + _DECISIVE else family


def with_binary(result: SearchResult, rng: np.random.Generator) -> SearchResult:
    """`result` of a double-lined star, with its own orbit found by draws from `rng`. Any other must go round that."""
    result = add_planet(result, 0, rng)
    if not result.has_modes(1):
        raise InputError("no orbit fits the two stars: check that they are the components of one binary")
    family, period = result.family, 1 / float(result.best(1).best.parameters.orbits.frequency[0, 0])
    blind, shortest = family.priors.blind, _STABLE_RATIO * period
    if shortest < blind.period.quantile(0.99):
        blind = replace(blind, period=blind.period.within(shortest, np.inf))
        return replace(result, family=replace(family, priors=replace(family.priors, blind=blind)))
    if family.fewest_planets > len(family.priors.known):
        raise InputError(f"no period that the priors allow can go round a binary of {period:.4g} d")
    return replace(result, family=replace(family, settings=replace(family.settings, max_planets=0)))


def add_planets(
    result: SearchResult, rng: np.random.Generator, planets: int = 0, revisited: Collection[int] = ()
) -> SearchResult:
    """Adds planets to `result`, seeks each afresh given the rest, and goes round again if that changed the picture.

    `rng` gives every random number, here and in the other steps. It sets out from so many `planets`, and does not seek
    afresh those of the counts already `revisited`.
    """
    while True:
        while _worth_extending(result, planets) and (result := add_planet(result, planets, rng)).has_modes(planets + 1):
            planets += 1
        if planets < result.family.fewest_planets:
            raise InputError(f"no {planets + 1} distinct orbits fit these data: ask for fewer planets")
        count = result.chosen()
        if count < 2 or count in revisited:
            return result
        revisited = {*revisited, count}
        before, result = result.own_log_z(count), _revisit(result, count, rng, drop=slice(-1))
        if result.own_log_z(count) < before + 2 and result.chosen() == count:
            return result
        planets = result.chosen()


def resume(result: SearchResult, planets: int, doubtful: bool, rng: np.random.Generator) -> SearchResult:
    """Carries on `result`, whose model with so many `planets` was found under another nuisance, with draws from `rng`.

    If that count is `doubtful`, each planet is tried without.
    """
    if planets:
        result = _revisit(result, planets, rng, drop=slice(None) if doubtful else slice(0))
    if planets == 1 and not result.has_modes(0) and result.family.fewest_planets:
        result = try_starts(result, *starts.without_planets(result.family), result.family.trends[0], rng)
    if planets == 1 and result.has_modes(0):
        result = _with_evidence_between_modes(result, 0, rng)
    return add_planets(result, rng, result.chosen(), {planets})


def add_planet(result: SearchResult, planets: int, rng: np.random.Generator) -> SearchResult:
    """`result`, with one more planet than `planets` tried, by draws from `rng`. It may find no orbit."""
    family, base = result.family, result.best(planets)
    trend = base.key.trend
    logger.info("seeking planet %d with %s", planets + 1, family.nuisance.in_words())
    bases = base.best, *_rivals(base), *_turning_slower(family, base.best)
    found = [starts.with_planet(family, some, planets, trend, rng) for some in bases]
    if planets >= len(family.priors.known):
        found += starts.as_resonant_pairs(family, base.best.parameters)
    is_optional = trend and len(family.trends) > 1
    trendless = [starts.instead_of_trend(family, base.best)] if is_optional and not family.is_binary(planets) else []
    result = try_starts(result, join(found), base.best, trend, rng, trendless)
    return _with_evidence_between_modes(result, planets, rng) if result.has_modes(planets + 1) else result


def pruned(result: SearchResult, rng: np.random.Generator) -> SearchResult:
    """`result`, with each model up to the likeliest tried without its weakest planet, by draws from `rng`.

    A signal that was found early may fade once later ones are in, and would stay in every larger model.
    """
    family, known = result.family, len(result.family.priors.known)
    likeliest = max((key.planets for key in result.modes), key=lambda n: result.own_log_z(n) + result.log_prior(n))
    for planets in filter(result.has_modes, range(likeliest, max(family.fewest_planets, known + 1), -1)):
        full = result.best(planets)
        strength = full.best.parameters.orbits.k * np.sqrt(1 - full.best.parameters.orbits.e)
        if (slot := known + int(strength[known:].argmin())) == planets - 1 and result.has_modes(planets - 1):
            continue  # it was the last to be added
        rest = starts.without_planet(family, full.best, slot)
        rough = find_modes(family, full.key.trend, rest.parameters, rest)
        if rough and rough.evidence.log_z > result.own_log_z(planets - 1) + _CLEARLY_BETTER:
            result = try_starts(result, rough.parameters, rough.best, full.key.trend, rng)
    return result


def try_starts(
    result: SearchResult,
    fresh: Parameters,
    guide: PointFit,
    trend: bool,
    rng: np.random.Generator,
    others: Sequence[Parameters] = (),
) -> SearchResult:
    """`result`, with the starts `fresh` and the modes already known optimised under this choice of `trend`.

    The best of them, and `others`, are then tried under the other choice. `guide` has the residuals' weights, and
    `rng` gives the draws that weigh the modes.
    """
    family, rough, pending = result.family, {}, [fresh]
    for choice in sorted(family.trends, key=lambda value: value != trend):
        key = ModelKey(fresh.planets, choice)
        known = [result.modes[key].parameters] if key in result.modes else []
        if (modes := find_modes(family, choice, join([*known, *pending]), guide)) is not None:
            rough[key] = modes
            pending = [modes.parameters.take(slice(5)), *others]
    simpler = result.own_log_z(fresh.planets - 1) if fresh.planets > family.fewest_planets else -np.inf
    leader = max([simpler, *(modes.evidence.log_z for modes in rough.values())])

    def weighed(modes: Modes) -> Modes:
        if modes.evidence.log_z <= leader - _OUT_OF_THE_RUNNING:
            return modes
        return weigh_modes(modes, rng, careful=modes.evidence.log_z > max(simpler + 1.5, leader - 2))

    return result.updated(modes={key: weighed(modes) for key, modes in rough.items()})


def _worth_extending(result: SearchResult, planets: int) -> bool:
    if planets >= result.family.most_planets:
        return False
    if planets <= result.family.fewest_planets or planets == result.chosen():
        return True
    if planets <= result.chosen() + 2 and _leaves_much(result, planets):
        return True
    # One step past a doubtful planet, since two of similar strength hide each other.
    least = (-0.5 if planets == 1 else 0.2) if result.family.weighs_nuisances else 1
    return planets <= result.chosen() + 1 and result.log_odds(planets, planets - 1) > least


def _leaves_much(result: SearchResult, planets: int) -> bool:
    """Whether so many `planets` leave far more than the errors. In few epochs, three strong ones hide each other."""
    family = result.family
    if not family.weighs_nuisances or family.priors.correlated:
        return False
    return bool(median(np.sqrt(result.best(planets).best.variance) / family.observations.error) > _LOUD)


def _rivals(modes: Modes) -> list[PointFit]:
    """The runner-up at other periods, if it is close: the next planet may decide between them."""
    cycles = modes.parameters.orbits.frequency * modes.posterior.family.baseline
    elsewhere = (np.abs(cycles - cycles[:, :1]) > 1).any(axis=0)
    close = np.flatnonzero(elsewhere & (modes.peaks.log_evidence > modes.peaks.log_evidence[0] - 3))
    return [modes.posterior.point_fit(modes.peaks.points[lane]) for lane in close[:1]]


def _turning_slower(family: ModelFamily, fit: PointFit) -> list[PointFit]:
    """`fit` at twice its rotation period. It may have taken half the true one, so that a harmonic holds a planet.

    Only rotation that was asked for needs this. Otherwise the star is searched without rotation too.
    """
    if not family.settings.noise == family.nuisance.noise == "rotation":
        return []
    block = np.array(fit.parameters[BLOCK])
    block[LABELS.index("rotation_period")] *= 2
    return [fit._replace(parameters=fit.parameters.set(**{BLOCK: block}))]


def _revisit(result: SearchResult, planets: int, rng: np.random.Generator, drop: slice) -> SearchResult:
    """Seeks each planet afresh given the others, and tries the model without each blind one that `drop` picks."""
    family, full = result.family, result.best(planets)
    trend, reduced = full.key.trend, [starts.without_planet(family, full.best, slot) for slot in range(planets)]
    found = [starts.with_planet(family, rest, slot, trend, rng).take(slice(4)) for slot, rest in enumerate(reduced)]
    result = try_starts(result, join(found), full.best, trend, rng)
    droppable = reduced[len(family.priors.known) :][drop]
    if droppable and planets > family.fewest_planets:
        result = try_starts(result, join([rest.parameters for rest in droppable]), full.best, trend, rng)
    return result


def _with_evidence_between_modes(result: SearchResult, planets: int, rng: np.random.Generator) -> SearchResult:
    """For the models with one more than so many `planets`."""
    planet, base = result.family.priors.planets(planets + 1)[-1], result.best(planets)
    if not planet.isotropic or planet.period.fixed or result.family.is_binary(planets):
        return result
    found, scan = result.best(planets + 1), Scanner(result.family, base.best, base.key.trend, base.best.weights)
    factor = bayes_factor_between_modes(scan, planet, np.asarray(found.parameters.orbits.frequency[-1]), rng)
    log_factor = factor.log_z + log_orderings(found.posterior) - log_orderings(base.posterior)
    between = {
        key._replace(planets=planets + 1): factor._replace(log_z=log_factor + simpler.evidence.log_z)
        for key, simpler in result.modes.items()
        if key.planets == planets
    }
    return result.updated(between_modes=between)
