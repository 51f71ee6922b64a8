"""All that a model holds besides planets and a trend, and the priors that go with it."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from fit.model.indicators import ActivityTerm
from fit.model.star_priors import StarPriors, Step
from fit.spec.nights import night_index
from fit.spec.observations import Observations
from fit.spec.priors import Prior
from fit.stats.quantiles import median

# The prior probability of each kind of noise, before those that the cadence cannot show are left out.
KINDS = {"white": 0.4, "nightly": 0.2, "short-lived": 0.25, "rotation": 0.15}
# The prior odds of each term. Where one indicator shows in the velocities, others are likely to.
ACTIVITY_ODDS, FURTHER_ACTIVITY_ODDS, CURVATURE_ODDS, STEP_ODDS = 0.05, 0.4, 0.1, 0.05
_FEWEST_REPEATS, _FEWEST_NIGHTS = 2, 20
_TRUSTED = 0.95  # the share of rotation's probability that goes to a period seen in an indicator


@dataclass(frozen=True)
class Nuisance:
    noise: str = "white"  # one of KINDS, or "gp"
    rotation_period: float | None = None  # near which it is sought, if an indicator showed one
    activity: tuple[ActivityTerm, ...] = ()
    curved: bool = False
    step: Step | None = None
    step_share: float = field(default=1.0, compare=False)  # of the prior on time and size that it stands for

    def terms(self) -> list[str]:
        """In words."""
        return [*(term.label for term in self.activity), *["curvature"] * self.curved, *["step"] * bool(self.step)]

    def listed_terms(self) -> str | None:
        """As one cell of a table."""
        return "; ".join(self.terms()) or None

    def in_words(self) -> str:
        return " + ".join([f"{self.noise} noise", *self.terms()])


def noise_kinds(observations: Observations, sparse: bool, rotation_period: float | None) -> dict[Nuisance, float]:
    """The prior probability of each kind that `observations` could tell from the rest.

    A `sparse` star shows no time scale. `rotation_period` is an indicator's.
    """
    nights = night_index(observations.time)[-1] + 1
    kinds = ["white", *["nightly"] * _has_repeats(observations), *["short-lived"] * (not sparse)]
    weights = {Nuisance(kind): KINDS[kind] for kind in kinds}
    if nights >= _FEWEST_NIGHTS:
        # An indicator with a period has shown that the star has spots.
        weights |= witnessed_rotation(rotation_period) if rotation_period else {Nuisance("rotation"): KINDS["rotation"]}
    return {kind: weight / sum(weights.values()) for kind, weight in weights.items()}


def witnessed_rotation(period: float) -> dict[Nuisance, float]:
    """The prior probabilities of rotation near an indicator's `period`, and at any period."""
    return {Nuisance("rotation", period): _TRUSTED, Nuisance("rotation"): 1 - _TRUSTED}


def priors_under(nuisance: Nuisance, priors: StarPriors, observations: Observations) -> StarPriors:
    """`priors`, for the model of `observations` that has this `nuisance`."""
    if nuisance.noise == "gp":
        return priors
    correlated, size = (
        _correlated_priors(nuisance, observations, priors),
        Prior.of("normal", mean=0, sd=priors.spread / 2),
    )
    return replace(
        priors,
        noise=nuisance.noise if correlated else "robust" if priors.robust else "gaussian",
        correlated=correlated,
        activity_terms=nuisance.activity,
        activity=(size,) * len(nuisance.activity),
        curvature=curvature_prior(priors) if nuisance.curved else None,
        step=nuisance.step,
        step_size=size if nuisance.step else None,
        padded=bool(correlated or nuisance.terms() != [t.label for t in nuisance.activity if t.form == "given"]),
    )


def curvature_prior(priors: StarPriors) -> Prior:
    """On the coefficient of t², scaled as `priors` are."""
    return Prior.of("normal", mean=0, sd=4 * priors.spread / priors.baseline**2)


def _has_repeats(observations: Observations) -> bool:
    return bool(len(observations) - night_index(observations.time)[-1] > _FEWEST_REPEATS)


def _correlated_priors(nuisance: Nuisance, observations: Observations, priors: StarPriors) -> tuple[Prior, ...]:
    """In the order of `correlated.LABELS`."""
    if nuisance.noise == "white":
        return ()
    fraction = Prior.of("uniform", low=0, high=1) if _has_repeats(observations) else Prior.of("fixed", value=1)
    if nuisance.noise == "nightly":
        return (fraction,)
    amplitude = Prior.of("lomax", knee=3 * float(median(observations.error)), high=priors.spread)
    # Anything shorter than the usual gap would be jitter under another name.
    shortest = float(np.clip(median(np.diff(observations.time)), 0.003, 1.0))
    short = fraction, amplitude, Prior.of("loguniform", low=shortest / 2, high=12)
    if nuisance.noise == "short-lived":
        return short
    # Spots on an unknown star last a few turns. Longer, and they would stand in for any planet: that needs a witness.
    period, turns = _about(22, 0.7, 1.5, 150), _about(2.5, 0.55, 0.7, 15)
    if centre := nuisance.rotation_period:
        period, turns = _about(centre, 0.1, centre / 1.5, centre * 1.5), _about(4, 0.8, 0.7, 30)
    return *short, amplitude, period, turns, Prior.of("uniform", low=0.05, high=0.7)


def _about(centre: float, sd: float, low: float, high: float) -> Prior:
    return Prior.of("lognormal", mean=math.log(centre), sd=sd, low=low, high=high)
