"""How many planets, and whether a trend: add planets while the evidence asks for them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fit import starts
from fit.candidates import floor_bayes_factor
from fit.errors import InputError
from fit.importance import Evidence, combine
from fit.likelihood import Parameters
from fit.mixture import log_sum_exp
from fit.modes import Modes, locate, log_orderings, settle
from fit.posterior import Solution, Star, join, take
from fit.scan import Scanner

DETECTION_ODDS = 30.0
# The prior odds of a first planet are even. In real data, most further signals near the threshold are not planets.
FURTHER_PLANET_ODDS = 0.2
SPARSE_EPOCHS = 15
_OUT_OF_THE_RUNNING = 5.0  # in ln Z: such a model keeps its Laplace evidence


@dataclass
class Search:
    star: Star
    rng: np.random.Generator
    models: dict[tuple[int, bool], Modes] = field(default_factory=dict)  # by planets and trend
    floors: dict[tuple[int, bool], Evidence] = field(default_factory=dict)  # the evidence away from the modes
    measured: dict[tuple[int, bool], Evidence] = field(default_factory=dict)  # whole evidences, found another way

    @property
    def trends(self) -> tuple[bool, ...]:
        choice = self.star.settings.trend
        if choice == "auto" and self.star.settings.priors.trend is None:
            return (False, True) if len(self.star.observations) > SPARSE_EPOCHS and self.star.dof > 8 else (False,)
        return (choice != "no",)

    @property
    def fewest(self) -> int:
        return len(self.star.priors.known) if self.star.settings.planets is None else self.star.settings.planets

    @property
    def most(self) -> int:
        """Beyond the first, each planet needs five epochs, with five to spare."""
        if self.star.settings.planets is not None:
            return self.fewest
        supported = max((self.star.dof - 5) // 5, 1)
        return max(min(self.star.settings.max_planets, supported), self.fewest)

    @property
    def keys(self) -> list[tuple[int, bool]]:
        return sorted({*self.models, *self.measured})

    def evidence(self, key: tuple[int, bool]) -> Evidence:
        if key in self.measured:
            return self.measured[key]
        return combine(self.models[key].evidence, self.floors.get(key, Evidence(-np.inf, 0.0)))

    def floor_share(self, modes: Modes) -> float:
        """Of this model's probability, how much lies outside its modes."""
        key = (modes.posterior.planets, modes.posterior.trend)
        return -math.expm1(min(self.models[key].evidence.log_z - self.evidence(key).log_z, 0.0))

    def log_z(self, planets: int) -> float:
        """With even odds on the trend."""
        values = [self.evidence(key).log_z for key in self.keys if key[0] == planets]
        return float(log_sum_exp(np.array(values))) - math.log(len(self.trends)) if values else -np.inf

    def log_prior(self, planets: int) -> float:
        """Of the count, up to a constant. The factorial stops a planet from gaining by the number of its orderings."""
        blind = max(planets - len(self.star.priors.known), 0)
        return max(planets - 1, 0) * math.log(FURTHER_PLANET_ODDS) - math.lgamma(blind + 1)

    def log_odds(self, planets: int, against: int) -> float:
        return self.log_z(planets) + self.log_prior(planets) - self.log_z(against) - self.log_prior(against)

    def best(self, planets: int) -> Modes:
        keys = (key for key in self.models if key[0] == planets)
        return self.models[max(keys, key=lambda key: self.evidence(key).log_z)]

    def chosen(self) -> int:
        """The count that wins when each planet must have posterior odds of DETECTION_ODDS."""
        counts = {planets for planets, _ in self.keys if self.fewest <= planets}
        threshold = math.log(DETECTION_ODDS)
        return max(counts, key=lambda planets: self.log_z(planets) + self.log_prior(planets) - planets * threshold)

    def begin(self) -> None:
        self.weigh(*starts.without_planets(self.star), self.trends[0])
        if not self.models:
            raise InputError("the likelihood is zero wherever the priors allow: check their units and ranges")

    def run(self) -> None:
        """Adds planets, seeks each afresh given the rest, and goes round again if that changed the picture."""
        revisited: set[int] = set()
        planets = 0
        while True:
            while self._worth_extending(planets) and self.extend(planets):
                planets += 1
            if planets < self.fewest:
                raise InputError(f"no {planets + 1} distinct orbits fit these data: ask for fewer planets")
            count = self.chosen()
            if count < 2 or count in revisited:
                return
            revisited.add(count)
            before = self.log_z(count)
            self._revisit(count)
            if self.log_z(count) < before + 2 and self.chosen() == count:
                return
            planets = self.chosen()

    def extend(self, planets: int) -> bool:
        """Tries one more planet than `planets`, and says whether any orbit was found for it."""
        base = self.best(planets)
        trend = base.posterior.trend
        found = [
            starts.with_planet(self.star, some, planets, trend, self.rng) for some in (base.best, *self._rivals(base))
        ]
        if planets >= len(self.star.priors.known):
            found += starts.as_resonant_pairs(self.star, base.best.parameters)
        trendless = [starts.instead_of_trend(self.star, base.best)] if trend and len(self.trends) > 1 else []
        self.weigh(join(found), base.best, trend, trendless)
        if not any(key[0] == planets + 1 for key in self.models):
            return False
        self._measure_floors(planets)
        return True

    def _worth_extending(self, planets: int) -> bool:
        if planets >= self.most:
            return False
        if planets <= self.fewest or planets == self.chosen():
            return True
        # One step past a doubtful planet, since two of similar strength hide each other.
        return planets <= self.chosen() + 1 and self.log_odds(planets, planets - 1) > 1

    def _rivals(self, modes: Modes) -> list[Solution]:
        """The runner-up at other periods, if it is close: the next planet may decide between them."""
        cycles = modes.parameters.orbits.frequency * self.star.observations.baseline
        elsewhere = (np.abs(cycles - cycles[:, :1]) > 1).any(axis=0)
        close = np.flatnonzero(elsewhere & (modes.peaks.log_evidence > modes.peaks.log_evidence[0] - 3))
        return [modes.posterior.solution(modes.peaks.points[lane]) for lane in close[:1]]

    def _revisit(self, planets: int) -> None:
        """Seeks each planet afresh given the others, and checks that the last one still needs all the rest."""
        full = self.best(planets)
        reduced = [starts.without_planet(self.star, full.best, slot) for slot in range(planets)]
        found = [
            take(starts.with_planet(self.star, rest, slot, full.posterior.trend, self.rng), slice(4))
            for slot, rest in enumerate(reduced)
        ]
        self.weigh(join(found), full.best, full.posterior.trend)
        droppable = reduced[len(self.star.priors.known) : -1]
        if droppable and planets > self.fewest:
            self.weigh(join([rest.parameters for rest in droppable]), full.best, full.posterior.trend)

    def weigh(self, fresh: Parameters, guide: Solution, trend: bool, others: Sequence[Parameters] = ()) -> None:
        """Optimises these starts and the modes already known; then, with the trend switched, the best and `others`."""
        planets, rough = len(fresh.orbits.e), {}
        pending = [fresh]
        for choice in sorted(self.trends, key=lambda value: value != trend):
            known = [self.models[planets, choice].parameters] if (planets, choice) in self.models else []
            if (modes := locate(self.star, choice, join([*known, *pending]), guide)) is not None:
                rough[choice] = modes
                pending = [take(modes.parameters, slice(5)), *others]
        simpler = self.log_z(planets - 1) if planets > self.fewest else -np.inf
        leader = max([simpler, *(modes.evidence.log_z for modes in rough.values())])
        for choice, modes in rough.items():
            if modes.evidence.log_z > leader - _OUT_OF_THE_RUNNING:
                modes = settle(modes, self.rng, careful=modes.evidence.log_z > max(simpler + 1.5, leader - 2))
            self.models[planets, choice] = modes

    def _measure_floors(self, planets: int) -> None:
        planet = self.star.priors.planets(planets + 1)[-1]
        base = self.best(planets)
        if not planet.isotropic or planet.period.fixed:
            return
        found, trend = self.best(planets + 1), base.posterior.trend
        scan = Scanner(self.star, base.best, trend, base.best.weights)
        floor = floor_bayes_factor(scan, planet, found.parameters.orbits.frequency[-1], self.rng)
        factor = floor.log_z + log_orderings(found.posterior) - log_orderings(base.posterior)
        for (count, choice), simpler in self.models.items():
            if count == planets:
                self.floors[planets + 1, choice] = floor._replace(log_z=factor + simpler.evidence.log_z)
