"""The models that a search has tried, and the rule that chooses among them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType

import numpy as np

from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.model.parameters import Parameters
from fit.model.velocities import PointFit
from fit.search.modes import Modes
from fit.stats.importance import NO_EVIDENCE, Evidence, combine, log_sum
from fit.stats.mixture import log_sum_exp

DETECTION_ODDS = 30.0
# The first planet has even prior odds. Planets come in systems, but under white noise most further signals are false.
FURTHER_PLANET_ODDS, FURTHER_ODDS_IF_WHITE = 2.0, 0.2


@dataclass(frozen=True)
class Rival:
    """Some number of planets under one nuisance, with either choice of trend."""

    family: ModelFamily
    modes: Modes  # its own or, unless it was `fitted`, those of the model from which it was estimated
    evidence: Evidence
    log_weight: float  # the prior probability of its nuisance
    starts: Parameters
    guide: PointFit
    fitted: bool
    planets: int
    share_in_modes: float = 1.0
    chosen: bool = False  # whether its nuisance alone would report it


@dataclass(frozen=True)
class SearchResult:
    """It never changes. Whoever learns more makes another, with `updated`."""

    family: ModelFamily
    modes: Mapping[ModelKey, Modes] = field(default_factory=dict)
    between_modes: Mapping[ModelKey, Evidence] = field(default_factory=dict)  # the evidence that lies away from them
    measured: Mapping[ModelKey, Evidence] = field(default_factory=dict)  # whole evidences, found another way
    log_weight: float = 0.0  # the prior probability of the family's nuisance
    rivals: tuple[Rival, ...] = ()  # the models with other nuisances

    def updated(self, **entries: Mapping[ModelKey, Modes] | Mapping[ModelKey, Evidence]) -> "SearchResult":
        """With these `entries` added to the fields of the same names."""
        merged: dict = {name: MappingProxyType({**getattr(self, name), **new}) for name, new in entries.items()}
        return replace(self, **merged)

    @property
    def keys(self) -> list[ModelKey]:
        return sorted({*self.modes, *self.measured})

    def has_modes(self, planets: int) -> bool:
        """Whether orbits were found for so many `planets`."""
        return any(key.planets == planets for key in self.modes)

    def best(self, planets: int) -> Modes:
        """Of the likeliest model with so many `planets`."""
        keys = (key for key in self.modes if key.planets == planets)
        return self.modes[max(keys, key=lambda key: self.evidence(key).log_z)]

    def evidence(self, key: ModelKey) -> Evidence:
        """Of the model that `key` names."""
        if key in self.measured:
            return self.measured[key]
        return combine(self.modes[key].evidence, self.between_modes.get(key, NO_EVIDENCE))

    def share_between_modes(self, key: ModelKey) -> float:
        """How much of the probability of the model `key` lies outside its modes."""
        return -math.expm1(min(self.modes[key].evidence.log_z - self.evidence(key).log_z, 0.0))

    def share_of_count(self, key: ModelKey) -> float:
        """The probability of the model `key`, given its number of planets and its nuisance."""
        return math.exp(self.evidence(key).log_z - self.own_log_z(key.planets)) / len(self.family.trends)

    def own_log_z(self, planets: int) -> float:
        """Of so many `planets`, given the family's nuisance, with even odds on the trend."""
        values = [self.evidence(key).log_z for key in self.keys if key.planets == planets]
        return log_sum(values) - math.log(len(self.family.trends))

    def log_z(self, planets: int) -> float:
        """Of so many `planets`, summed over the nuisances."""
        others = (rival.evidence.log_z + rival.log_weight for rival in self.rivals if rival.planets == planets)
        return log_sum([self.own_log_z(planets) + self.log_weight, *others])

    def log_prior(self, planets: int) -> float:
        """Of so many `planets`, up to a constant. The factorial stops one from gaining by its number of orderings."""
        blind = max(planets - len(self.family.priors.known), 0)
        odds = FURTHER_PLANET_ODDS if self.family.weighs_nuisances else FURTHER_ODDS_IF_WHITE
        return max(planets - 1, 0) * math.log(odds) - math.lgamma(blind + 1)

    def log_odds(self, planets: int, against: int) -> float:
        """The posterior odds of so many `planets`, `against` another number."""
        return self.log_z(planets) + self.log_prior(planets) - self.log_z(against) - self.log_prior(against)

    def log_standing(self, planets: int) -> float:
        """What the rule adds to the evidence of so many `planets`: each must have posterior odds of DETECTION_ODDS."""
        return self.log_prior(planets) - planets * math.log(DETECTION_ODDS)

    def standing(self, planets: int) -> float:
        """The score of so many `planets` under that rule."""
        return self.log_z(planets) + self.log_standing(planets)

    def chosen(self) -> int:
        """The largest count such that it or more has odds of DETECTION_ODDS against fewer.

        Under white noise, where two false planets can make each other convincing, it is that of the highest standing.
        """
        tried = {*(key.planets for key in self.keys), *(rival.planets for rival in self.rivals)}
        counts = sorted(count for count in tried if count >= self.family.fewest_planets)
        if not self.family.weighs_nuisances:
            return max(counts, key=self.standing)
        logs = np.array([self.log_z(count) + self.log_prior(count) for count in counts])
        fewer = np.append(-np.inf, np.logaddexp.accumulate(logs)[:-1])
        at_least = np.logaddexp.accumulate(logs[::-1])[::-1]
        return counts[np.flatnonzero((at_least >= fewer + math.log(DETECTION_ODDS)) & (logs > -np.inf))[-1]]

    def as_rivals(self) -> list[Rival]:
        """The family's own models, by number of planets."""
        return self._own_models

    @cached_property
    def _own_models(self) -> list[Rival]:
        rivals, chosen = [], replace(self, rivals=()).chosen()
        for planets in sorted({key.planets for key in self.keys}):
            key = max((key for key in self.keys if key.planets == planets), key=lambda key: self.evidence(key).log_z)
            modes, evidence = self.modes.get(key), Evidence(self.own_log_z(planets), self.evidence(key).error)
            share = 1 - self.share_between_modes(key) if modes else 0.0
            modes = modes or self.best(0)  # the sparse route needs no modes
            described = self.family, modes, evidence, self.log_weight, modes.parameters, modes.best
            rivals.append(Rival(*described, True, planets, share, planets == chosen))
        return rivals

    def all_models(self) -> list[Rival]:
        """Its own and its rivals, of the counts that the settings allow."""
        return [rival for rival in (*self.as_rivals(), *self.rivals) if rival.planets >= self.family.fewest_planets]

    def probabilities(self) -> np.ndarray:
        """Of each of `all_models`."""
        logs = np.array(
            [each.evidence.log_z + each.log_weight + self.log_prior(each.planets) for each in self.all_models()]
        )
        return np.exp(logs - log_sum_exp(logs))

    def probability_of_at_least(self, planets: int) -> float:
        """Of so many `planets` or more."""
        return float(self.probabilities() @ [model.planets >= planets for model in self.all_models()])

    def probability_of_trend(self) -> float:
        """Given the family's nuisance."""
        keys = [key for key in self.keys if key.planets >= self.family.fewest_planets]
        logs = np.array([self.evidence(key).log_z + self.log_prior(key.planets) for key in keys])
        return float(np.exp(logs - log_sum_exp(logs)) @ [key.trend for key in keys])

    def share_of_nuisance(self, planets: int) -> float:
        """The probability of the family's, given so many `planets`."""
        return math.exp(self.own_log_z(planets) + self.log_weight - self.log_z(planets))
