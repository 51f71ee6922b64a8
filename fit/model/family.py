"""The models of one star that share a nuisance: any number of planets, with a trend or without."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from emulate import ForwardModel
from fit.model.data import Epochs
from fit.model.double_lined import DoubleLined
from fit.model.indicators import Witnesses
from fit.model.key import ModelKey
from fit.model.layout import Layout
from fit.model.likelihood import Likelihood
from fit.model.nuisance import Nuisance, priors_under
from fit.model.parameters import Orbits
from fit.model.signals import SIGNALS
from fit.model.signals.base import Signal
from fit.model.star_priors import StarPriors
from fit.model.term import Term
from fit.model.velocities import Velocities
from fit.settings import LIKELIHOODS, Settings
from fit.spec.observations import Observations
from fit.stats.quantiles import median

SPARSE_EPOCHS = 15
_SINGLE_PRECISION_RANGE = 400  # of the velocities, in median errors of the most precise instrument
_SINGLE_PRECISION_NOISE = 200
_SINGLE_PRECISION_EPOCHS = 2048  # the rounding of a longer sum would reach ln Z


@dataclass(frozen=True)
class ModelFamily:
    """They share their terms, and differ in their layouts."""

    observations: Observations
    settings: Settings
    priors: StarPriors
    likelihood: Likelihood
    double: bool = False  # whether to work in double precision even where single should do
    nuisance: Nuisance = Nuisance()  # noqa: RUF009  (it is frozen)
    witnesses: Witnesses = Witnesses()  # noqa: RUF009

    @classmethod
    def of(
        cls,
        observations: Observations,
        settings: Settings,
        priors: StarPriors,
        forward: ForwardModel,
        parts: Sequence[Signal | Term] = (),
    ) -> "ModelFamily":
        """For `observations` under `settings` and `priors`, on the `forward` model, with any further `parts`."""
        if strays := [part for part in parts if not isinstance(part, Signal | Term)]:
            raise TypeError(f"a part must be an instance of fit.Signal or fit.Term, not {strays[0]!r}")
        signals = [part for part in parts if isinstance(part, Signal)]
        velocities = (DoubleLined if priors.secondary else Velocities).of(observations, priors, forward, signals)
        others = tuple(part for part in parts if isinstance(part, Term))
        kind = "white" if priors.noise in LIKELIHOODS else priors.noise
        nuisance = Nuisance(kind, None, priors.activity_terms, priors.curvature is not None, priors.step)
        return cls(observations, settings, priors, Likelihood(velocities, others), nuisance=nuisance)

    def under(self, nuisance: Nuisance) -> "ModelFamily":
        """The same star with another `nuisance`."""
        priors = priors_under(nuisance, self.priors, self.observations)
        extra = [signal for signal in self.velocities.signals if type(signal) not in SIGNALS]
        likelihood = replace(self.likelihood, velocities=Velocities.of(self.observations, priors, self.forward, extra))
        return replace(self, priors=priors, likelihood=likelihood, nuisance=nuisance)

    def as_asked(self) -> "ModelFamily":
        """With the kind of noise that the settings name, if they name one."""
        return (
            self
            if self.settings.noise in ("auto", "white")
            else self.under(replace(self.nuisance, noise=self.settings.noise))
        )

    def suspicion(self, orbits: Orbits) -> np.ndarray:
        """(lane,): the ln of the factor by which the indicators lower the prior of the blind ones among `orbits`."""
        return self.witnesses.log_odds(np.asarray(orbits.frequency)[len(self.priors.known) :])

    @property
    def weighs_nuisances(self) -> bool:
        return self.settings.noise != "white" and self.settings.gp is None and not self.double_lined

    @property
    def double_lined(self) -> bool:
        return self.priors.secondary is not None

    def is_binary(self, slot: int) -> bool:
        """Whether the orbit in this `slot` is that of two stars that are both seen."""
        return self.double_lined and not slot

    def layout(self, key: ModelKey) -> Layout:
        """The parameters of the model that `key` names."""
        return Layout(tuple(block for term in self.likelihood.terms for block in term.blocks(self.priors, key)))

    @property
    def velocities(self) -> Velocities:
        return self.likelihood.velocities

    @property
    def forward(self) -> ForwardModel:
        return self.velocities.keplerians.forward

    @cached_property
    def epochs(self) -> Epochs:
        """Without padding."""
        return self.velocities.data.first(len(self.observations))

    @property
    def time(self) -> np.ndarray:
        """(epoch,), from the reference time."""
        return np.asarray(self.epochs.time[:, 0])

    @property
    def baseline(self) -> float:
        return self.priors.baseline

    @cached_property
    def precision(self) -> type:
        """Of the work at each epoch. Rounding must stay far below the errors, even in differences of gradients."""
        return self._precision(_SINGLE_PRECISION_RANGE)

    @cached_property
    def noise_precision(self) -> type:
        """Of correlated noise, whose rounding grows as the square of its amplitude."""
        return self._precision(_SINGLE_PRECISION_NOISE)

    def _precision(self, widest: float) -> type:
        errors, index = self.observations.error, self.observations.instrument_index
        best = min(median(errors[index == j]) for j in range(len(self.priors.offsets)))
        in_range = self.priors.spread < widest * best and 1e-12 < errors.min() <= errors.max() < 1e12
        return np.float32 if in_range and not self.double and len(errors) <= _SINGLE_PRECISION_EPOCHS else np.float64

    @property
    def dof(self) -> int:
        """The epochs that the offsets leave."""
        return self.observations.epochs - sum(not prior.fixed for prior in self.priors.offsets)

    @property
    def sparse(self) -> bool:
        return self.observations.epochs <= SPARSE_EPOCHS

    @property
    def trends(self) -> tuple[bool, ...]:
        """The choices of trend that are weighed, at even odds."""
        if self.settings.trend == "auto" and not self.nuisance.curved and self.settings.priors.trend is None:
            return (False, True) if not self.sparse and self.dof > 8 else (False,)
        return (self.settings.trend != "no",)

    @property
    def fewest_planets(self) -> int:
        return len(self.priors.known) if self.settings.planets is None else self.settings.planets

    @property
    def most_planets(self) -> int:
        if self.settings.planets is not None:
            return self.fewest_planets
        return max(min(self.settings.max_planets, supported_orbits(self.dof)), self.fewest_planets)


def supported_orbits(dof: int) -> int:
    """Beyond the first, each needs five of the `dof` epochs that the offsets leave, with five to spare."""
    return max((dof - 5) // 5, 1)


def as_fitted(observations: Observations, settings: Settings) -> Observations:
    """What a fit under `settings` sees of `observations`. Raises InputError if that cannot be fitted."""
    names = list(settings.activity)
    if settings.noise != "white":
        if (repeated := observations.repeated()).any():
            warnings.warn(f"{repeated.sum()} rows repeat others exactly, and count once", stacklevel=2)
            observations = observations.take(~repeated)
        names += [name for name in observations.activity if name not in names]
    observations.require_fittable()
    return observations.with_activity(names)
