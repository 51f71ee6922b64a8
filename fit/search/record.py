"""The models that a search has tried, and the rule that chooses among them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType

import numpy as np

from fit.model.family import ModelFamily
from fit.model.key import ModelKey
from fit.search.modes import Modes
from fit.stats.importance import NO_EVIDENCE, Evidence, combine
from fit.stats.mixture import log_sum_exp

DETECTION_ODDS = 30.0
# The prior odds of a first planet are even. In real data, most further signals near the threshold are not planets.
FURTHER_PLANET_ODDS = 0.2


@dataclass(frozen=True)
class SearchResult:
    """It never changes. Whoever learns more makes another, with `updated`."""

    family: ModelFamily
    modes: Mapping[ModelKey, Modes] = field(default_factory=dict)
    between_modes: Mapping[ModelKey, Evidence] = field(default_factory=dict)  # the evidence that lies away from them
    measured: Mapping[ModelKey, Evidence] = field(default_factory=dict)  # whole evidences, found another way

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
        """The probability of the model `key`, given its number of planets."""
        return math.exp(self.evidence(key).log_z - self.log_z(key.planets)) / len(self.family.trends)

    def log_z(self, planets: int) -> float:
        """Of so many `planets`, with even odds on the trend."""
        values = [self.evidence(key).log_z for key in self.keys if key.planets == planets]
        return float(log_sum_exp(np.array(values))) - math.log(len(self.family.trends)) if values else -np.inf

    def log_prior(self, planets: int) -> float:
        """Of so many `planets`, up to a constant. The factorial stops one from gaining by its number of orderings."""
        blind = max(planets - len(self.family.priors.known), 0)
        return max(planets - 1, 0) * math.log(FURTHER_PLANET_ODDS) - math.lgamma(blind + 1)

    def log_odds(self, planets: int, against: int) -> float:
        """The posterior odds of so many `planets`, `against` another number."""
        return self.log_z(planets) + self.log_prior(planets) - self.log_z(against) - self.log_prior(against)

    def chosen(self) -> int:
        """The count that wins when each planet must have posterior odds of DETECTION_ODDS."""
        counts = {key.planets for key in self.keys if self.family.fewest_planets <= key.planets}
        threshold = math.log(DETECTION_ODDS)
        return max(counts, key=lambda planets: self.log_z(planets) + self.log_prior(planets) - planets * threshold)
