"""A star as its fit left it, ready to take injected planets."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import median_filter
from scipy.stats import qmc

import emulate
from emulate import EXACT
from fit.completeness.injections import INJECTION, STRONGEST, UNSEARCHED, WEAKEST
from fit.errors import InputError
from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.parameters import TURN, Orbits
from fit.model.signals.keplerian import Keplerians
from fit.model.signals.not_planets import ELEMENTS, PREFIX, STORED
from fit.model.star_priors import Planet, StarPriors, resolve_priors
from fit.model.velocities import PointFit
from fit.pipeline import star_models
from fit.result import StarFit
from fit.search import starts
from fit.search.candidates import draw_eccentricities, frequency_range
from fit.search.scan import Scanner
from fit.settings import PLANET_LIMIT, Settings, StarFacts
from fit.spec.observations import Observations

_BASELINES = 2.0  # the longest period that is injected: beyond it, hardly any is measured to 25%
_USUAL_GAIN = 10.0  # in ln L: what a detection takes, besides the choice of its period


class NotSearched(InputError):
    """The survey could not have added a planet to this star, so it has no completeness."""


@dataclass(frozen=True)
class Host:
    asked: ModelFamily  # where the survey's search set out
    facts: StarFacts
    family: ModelFamily  # of the reported model, in which every planet counts as known
    base: PointFit  # its best draw, without any planet that an injection has to displace
    displaced: Orbits | None  # the weakest blind planet, if the star has as many as it may
    not_planets: Orbits  # the signals that were fitted, and declared to be none
    trend: bool
    described: tuple[int, ...]  # the reported planets, from 0, that the user gave and the search did not find
    odds_of_more: float  # of more planets than `base` has, against just so many

    @classmethod
    def of(cls, fit: StarFit, settings: Settings, facts: StarFacts, emulator: "emulate.Emulator | None") -> "Host":
        """From a `fit` of velocities, and the `settings`, `facts` and `emulator` that made it."""
        assert fit.observations is not None
        reported, signals = len(fit.tables["planets"]), len(fit.priors.get(STORED, ()))
        settings = replace(settings, max_planets=min(settings.max_planets + signals, PLANET_LIMIT))
        asked = star_models(fit.observations.with_photometry(None), settings, facts, emulator, ())[0]
        _require_searched(asked)
        fit = _with_signals(fit) if signals else fit
        stored = StarPriors.from_stored(fit.priors, asked.observations)
        priors = replace(stored, blind=asked.priors.blind, reference_time=asked.priors.reference_time)
        family, planets = ModelFamily.of(asked.observations, settings, priors, asked.forward), reported + signals
        # A sparse star keeps the draws of a companion that it may not have.
        base = _best_draw(family, fit) if planets == len(stored.known) else _without_planets(family)
        described = _described(stored.known[:reported], asked.priors)
        aside = base.parameters.orbits.select(slice(reported, None))
        displaced, odds = None, _odds_of_more(fit, reported)
        if planets >= asked.most_planets:
            orbits, blind = base.parameters.orbits, [n for n in range(planets) if n not in described]
            slot = min(blind, key=lambda n: float(orbits.k[n, 0]))
            base, displaced, odds = starts.without_planet(family, base, slot), orbits.select([slot]), 0.0
            family = replace(family, priors=replace(priors, known=priors.known[:slot] + priors.known[slot + 1 :]))
        return cls(asked, facts, family, base, displaced, aside, bool(base.parameters["trend"].any()), described, odds)

    @property
    def periods(self) -> tuple[float, float]:
        """The shortest and the longest that are injected."""
        return _periods(self.asked)

    def priors_with(self, signal: np.ndarray) -> StarPriors:
        """Those that the star would have had with this `signal` in its velocities. The defaults scale with them."""
        return resolve_priors(self.asked.observations.plus(signal), self.asked.settings, self.facts)

    def scanner(self) -> Scanner:
        """Of the residuals. The planets so far may also change their eccentricities, as they would in a fit."""
        orbits, keplerians, further = self.base.parameters.orbits, self.family.velocities.keplerians, []
        for n, planet in enumerate(self.family.priors.planets(len(orbits.e))):
            if not planet.e.fixed:
                own = orbits.select([n])
                both = own, own._replace(e=own.e + (1e-4 if own.e < 0.5 else -1e-4))
                curve, nudged = (keplerians.velocity(each, self.family.epochs.time) for each in both)
                further.append(np.asarray(curve - nudged))
        return Scanner(self.family, self.base, self.trend, self.base.weights, precise=True, further=further)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` injections from `rng`: even in ln P, and in ln K about the threshold, with e from the prior."""
        period, strength, e, omega, phase = qmc.Halton(5, seed=rng).random(count).T
        injections, (shortest, longest) = np.zeros(count, INJECTION), self.periods
        injections["period"] = period = shortest * (longest / shortest) ** period
        injections["k_scale"] = scale = self._rough_threshold(period)
        injections["k"] = scale * WEAKEST * (STRONGEST / WEAKEST) ** strength
        injections["e"], injections["omega"] = draw_eccentricities(self.asked.priors.blind, e), TURN * omega
        injections["tp"] = self.asked.priors.reference_time + phase * period
        injections["log_odds"], injections["shortcut"], injections["searched"] = np.nan, UNSEARCHED, UNSEARCHED
        return injections

    def _rough_threshold(self, period: np.ndarray) -> np.ndarray:
        """The K of a sine that would just be detected in the star's present noise. It only places the injections."""
        scan, frequency = self.scanner(), 1 / np.geomspace(*self.periods, 1024)
        trials = scan(frequency, 0 * frequency, 0 * frequency, ridge=1e-6 * scan.weight)
        power = median_filter(np.sqrt(np.maximum(trials.determinant, 1e-300)), 65, mode="nearest")
        gain = _USUAL_GAIN + np.log((1 + frequency * scan.baseline) * (1 + scan.taper * frequency**2))
        needed = max(scan.chi2, 0.5 * scan.dof) * np.expm1(2 * gain / max(scan.dof - 2, 6))
        return np.exp(np.interp(np.log(period), -np.log(frequency), 0.5 * np.log(needed / power)))


def injected_orbits(injections: np.ndarray, reference_time: float) -> Orbits:
    """`injections` as lanes of one planet, with times counted from `reference_time`."""
    period, k, omega = injections["period"], injections["k"], injections["omega"]
    rows = (
        1 / period,
        (reference_time - injections["tp"]) / period,
        injections["e"],
        k * np.cos(omega),
        k * np.sin(omega),
    )
    return Orbits(*np.stack(rows)[:, None])


def injected_signals(injections: np.ndarray, observations: Observations) -> np.ndarray:
    """(epoch, injection): the velocities of `injections` at the times of `observations`, by the exact model."""
    middle = float(np.median(observations.time))
    return np.asarray(
        Keplerians(EXACT).velocity(injected_orbits(injections, middle), observations.time[:, None] - middle)
    )


def _periods(asked: ModelFamily) -> tuple[float, float]:
    prior, (low, high) = asked.priors.blind.period, frequency_range(asked.priors.blind)
    shortest = prior.low if prior.low > 0.99 / high else 1 / high
    return shortest, min(prior.high if prior.high < 1.01 / low else 1 / low, _BASELINES * asked.baseline)


def _require_searched(asked: ModelFamily) -> None:
    if asked.settings.planets is not None:
        raise NotSearched("the number of planets was fixed")
    if asked.most_planets <= len(asked.priors.known):
        raise NotSearched("no room for a further planet")
    if (periods := _periods(asked))[1] < 1.1 * periods[0]:
        raise NotSearched("no range of periods was searched")


def _with_signals(fit: StarFit) -> StarFit:
    """With the orbits that were declared not planets after the others, since the search counts them all."""
    draws = {name: values for name, values in fit.draws.items() if name not in ("tp", "prior_index")}
    draws |= {name: np.concatenate([draws[name], draws[PREFIX + name]], axis=-1) for name in ELEMENTS}
    return replace(fit, draws=draws, priors=fit.priors | {"planets": [*fit.priors["planets"], *fit.priors[STORED]]})


def _best_draw(family: ModelFamily, fit: StarFit) -> PointFit:
    """Among those of the leading periods, and of the likelier choice of trend."""
    draws, leading = fit.draws, fit.draws["mode"] == 0
    sloped = draws["trend"] != 0
    usual = leading & (sloped == (sloped[leading].mean() > 0.5))
    best = np.unravel_index(np.where(usual, draws["log_likelihood"], -np.inf).argmax(), usual.shape)
    layout = family.layout(ModelKey(len(family.priors.known), family.priors.p_trend > 0))
    with np.errstate(all="ignore"):
        parameters = layout.from_named(layout.columns({name: values[best] for name, values in draws.items()})[0])
    return family.velocities.fit_of(parameters, *family.velocities.residuals(parameters))


def _without_planets(family: ModelFamily) -> PointFit:
    guide = starts.without_planets(family)[1]
    return guide._replace(parameters=guide.parameters.set(trend=np.zeros((1, 1))))


def _described(reported: tuple[Planet, ...], asked: StarPriors) -> tuple[int, ...]:
    """Those whose priors are least like a blind planet's."""
    blind = vars(asked.blind)
    unlike = [sum(prior != blind[name] for name, prior in vars(planet).items()) for planet in reported]
    return tuple(sorted(sorted(range(len(reported)), key=lambda n: -unlike[n])[: len(asked.known)]))


def _odds_of_more(fit: StarFit, planets: int) -> float:
    counts = [(int(row["planets"] or 0), float(row["probability"] or 0)) for row in fit.tables.get("counts", [])]
    more, same = (
        math.fsum(p for n, p in counts if (n > planets if above else n == planets)) for above in (True, False)
    )
    return more / max(same, 0.01)
