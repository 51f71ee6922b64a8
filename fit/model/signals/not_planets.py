"""The orbits that a fit set aside as no planets, for the model that is made from its draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from emulate import EXACT
from fit.model.data import Epochs
from fit.model.key import ModelKey
from fit.model.layout import Block, Named
from fit.model.parameters import Parameters
from fit.model.part import static
from fit.model.planets import Planets
from fit.model.signals.keplerian import Keplerians
from fit.model.star_priors import Planet, StarPriors
from fit.runtime.arrays import Array

PREFIX, ELEMENTS = "not_planet_", ("period", "k", "e", "omega", "tc")  # of their draws
STORED = "not_planets"  # the key of their priors


@dataclass(frozen=True)
class _Prefixed(Planets):
    name = STORED

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {PREFIX + name: (len(self.planets),) for name in ELEMENTS}

    def defaults(self) -> dict[str, np.ndarray]:
        return {}

    def from_named(self, named: Named) -> dict[str, Any]:
        return super().from_named(self._unprefixed(named))

    def log_prior(self, named: Named) -> Array:
        plain = Planets(self.planets, self.reference_time, self.baseline, self.scale)
        return plain.log_prior(self._unprefixed(named) | plain.defaults())

    def stored(self) -> dict[str, Any]:
        return {STORED: super().stored()["planets"]}

    @staticmethod
    def _unprefixed(named: Named) -> dict[str, Array]:
        return {name: named[PREFIX + name] for name in ELEMENTS}


class NotPlanets(Keplerians):
    orbits: tuple[Planet, ...] = static()  # their priors

    def blocks(self, priors: StarPriors, key: ModelKey) -> Sequence[Block]:
        return [_Prefixed(self.orbits, priors.reference_time, priors.baseline, priors.widest)]

    def predict(self, parameters: Parameters, epochs: Epochs) -> Array:
        return Keplerians(self.forward).velocity(parameters.blocks[STORED], epochs.time)

    def exact(self) -> Self:
        return replace(self, forward=EXACT)
