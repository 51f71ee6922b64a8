"""What a star's indicators show: their nightly series, and the rotation period."""

import math
from collections.abc import Mapping

import numpy as np

from fit.model.family import ModelFamily
from fit.model.indicators import Rotation, Series, Witnesses, clipped, slow_part
from fit.model.nuisance import Nuisance, noise_kinds
from fit.model.star_priors import resolve_priors
from fit.search import starts
from fit.search.linearised import Linearised
from fit.search.rivals import guesses_for
from fit.search.scan import orthonormal
from fit.settings import Settings, StarFacts
from fit.spec.nights import means_by, night_index
from fit.spec.observations import Observations

_FEWEST_NIGHTS = 16
_SECURE_ODDS = 100.0  # of rotation against short-lived noise
_PERIOD_WIDTH, _SHARE_WITHIN = 0.12, 0.8


def hear_witnesses(family: ModelFamily, rng: np.random.Generator) -> Witnesses:
    """Those of the star of `family`. `rng` serves the search for rotation."""
    nightly = {name: _nightly(family.observations, name) for name in family.observations.activity}
    usable = {name: each for name, each in nightly.items() if each is not None}
    shown = {
        Rotation(name, seen[1]): seen[0] for name, each in usable.items() if (seen := _rotation(each, family, rng))
    }
    return Witnesses(tuple(_series(name, each) for name, each in usable.items()), best_attested(shown))


def best_attested(shown: Mapping[Rotation, float]) -> Rotation | None:
    """Of the periods `shown`, each with its log odds, that which the indicators together speak for most.

    One that shows half a period speaks for it too, since a spot moves a bisector twice as it crosses the disc.
    """

    def support(rotation: Rotation) -> tuple[float, float]:
        ratios = np.array([[rotation.period / other.period] for other in shown])
        agreeing = (np.abs(ratios / [1, 2] - 1) < _PERIOD_WIDTH / 2).any(axis=1)
        return float(agreeing @ np.array([*shown.values()])), shown[rotation]

    return max(shown, key=support, default=None)


def _nightly(observations: Observations, name: str) -> Observations | None:
    """An indicator's nightly means, in the place of velocities."""
    values = clipped(observations.activity[name], observations.instrument_index)
    if (known := ~np.isnan(values)).sum() < _FEWEST_NIGHTS:
        return None
    time, index = observations.time[known], observations.instrument_index[known]
    _, first, group = np.unique(night_index(time) * 100 + index, return_index=True, return_inverse=True)
    means = means_by(group, values[known])
    if len(means) - len(set(index)) < _FEWEST_NIGHTS or not means.std():
        return None
    return Observations(means_by(group, time), means / means.std(), np.ones(len(means)), index[first].astype(str))


def _series(name: str, nightly: Observations) -> Series:
    time = nightly.time - nightly.time.mean()
    member = np.eye(len(nightly.instruments))[nightly.instrument_index]
    return Series(name, time, nightly.rv, orthonormal(np.column_stack([member, time])))


def _rotation(nightly: Observations, star: ModelFamily, rng: np.random.Generator) -> tuple[float, float] | None:
    """Its log odds and its period, if both are secure."""
    fast = nightly.rv - slow_part(nightly, nightly.rv)
    if not fast.std() > 1e-9:
        return None
    alone, settings = Observations(nightly.time, fast / fast.std(), np.full(len(fast), 0.15)), Settings(trend="no")
    if Nuisance("rotation") not in noise_kinds(alone, False, None):
        return None
    family = ModelFamily.of(alone, settings, resolve_priors(alone, settings, StarFacts()), star.forward)
    about = Linearised(family, starts.without_planets(family)[1])
    short = about.integrate(family.under(Nuisance("short-lived")), guesses_for("short-lived", about, {}), -np.inf, rng)
    wanted = short.evidence.log_z + math.log(_SECURE_ODDS)
    rotating = about.integrate(
        family.under(Nuisance("rotation")), guesses_for("rotation", about, short.best), wanted, rng
    )
    period = float(np.median(rotating.periods))
    if (
        rotating.evidence.log_z < wanted
        or np.mean(np.abs(rotating.periods / period - 1) < _PERIOD_WIDTH) < _SHARE_WITHIN
    ):
        return None
    return rotating.evidence.log_z - short.evidence.log_z, period
