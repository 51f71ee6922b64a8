"""Which indicators, curvature and step a fit's residuals ask for, by forward selection."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fit.model.family import ModelFamily
from fit.model.indicators import ActivityTerm, activity_basis
from fit.model.nuisance import (
    ACTIVITY_ODDS,
    CURVATURE_ODDS,
    FURTHER_ACTIVITY_ODDS,
    STEP_ODDS,
    Nuisance,
    curvature_prior,
)
from fit.model.parameters import Parameters
from fit.model.star_priors import MOST_ACTIVITY_TERMS, Step
from fit.search.linearised import Linearised
from fit.search.scan import orthonormal
from fit.spec.nights import night_index
from fit.spec.observations import Observations
from fit.stats.mixture import log_sum_exp

_SLOW_BASELINE = 1000.0  # days: in less, the slow part of an indicator is hardly more than a slope
_FEWEST_MEASURED = 10
_NIGHTS_A_SIDE, _MOST_STEPS = 4, 256
_USUAL_STEP = 30.0  # in errors: a change of hardware seldom moves a zero point further
_WORTH_TRYING = -1.0  # in log odds


class _Steps(NamedTuple):
    places: list[Step]
    columns: np.ndarray  # (epoch, place)
    shares: np.ndarray  # of the prior


class Systematics:
    """The terms that the star of `family` may have."""

    def __init__(self, family: ModelFamily) -> None:
        observations, settings, size = family.observations, family.settings, family.priors.spread / 2
        self._observations, self._size, self._asked = observations, size, family.nuisance.activity
        names = [
            name for name, values in observations.activity.items() if np.isfinite(values).sum() >= _FEWEST_MEASURED
        ]
        forms = () if self._asked or family.sparse else ("clipped", "slow")[: 1 + (family.baseline > _SLOW_BASELINE)]
        self._terms = [ActivityTerm(name, form) for name in names for form in forms]
        self._curves = len(family.trends) > 1
        self._steps = _possible_steps(observations, family.sparse)
        curve = family.time[:, None] ** 2 * curvature_prior(family.priors).arguments[1]
        self._columns = np.hstack([size * activity_basis(observations, self._terms), curve, size * self._steps.columns])
        slope = family.time[:, None][:, : int(settings.trend != "no" and family.trends[-1])]
        self._always = np.hstack([slope, activity_basis(observations, self._asked)])

    def log_prior(self, nuisance: Nuisance) -> float:
        """Of the terms that `nuisance` has, and of lacking the others."""
        sets = [ACTIVITY_ODDS * FURTHER_ACTIVITY_ODDS ** (n - 1) if n else 1.0 for n in range(MOST_ACTIVITY_TERMS + 1)]
        whole = sum(odds * math.comb(len(self._terms), n) for n, odds in enumerate(sets))
        share = nuisance.step_share * sets[len(nuisance.activity) - len(self._asked)] / whole
        choices = [(CURVATURE_ODDS, nuisance.curved)] * self._curves
        choices += [(STEP_ODDS, nuisance.step is not None)] * bool(self._steps.places)
        return sum(math.log(odds**present / (1 + odds)) for odds, present in choices) + math.log(share)

    def chosen(self, about: Linearised, family: ModelFamily, noise: Parameters, eager: bool = False) -> Nuisance:
        """That of `family`, with the terms that suit the fit `about`, given one lane of `noise` but not its level.

        An `eager` choice is of indicators alone, and as many as there is room for.
        """
        term, count = family.velocities, len(self._terms)
        weights = about.inlier / np.asarray(term.variance(noise))[: len(about.inlier)]
        fixed = np.hstack([about.free, self._always])
        white = term.whitener(noise, weights)(np.column_stack([fixed, about.velocity, self._columns]))
        basis, white = orthonormal(white[:, : fixed.shape[1]]), white[:, fixed.shape[1] :]
        white -= basis @ (basis.T @ white)
        dof, nuisance = len(white) - basis.shape[1], Nuisance(family.nuisance.noise, family.nuisance.rotation_period)
        nuisance = replace(nuisance, activity=self._asked)
        while dof > 5:
            factors = _log_bayes_factors(white, dof)
            odds = np.append(
                factors[:count] + math.log(FURTHER_ACTIVITY_ODDS if nuisance.activity else ACTIVITY_ODDS),
                [-np.inf, -np.inf],
            )
            odds[: count if len(nuisance.activity) >= MOST_ACTIVITY_TERMS else 0] = -np.inf
            if eager:
                odds[:count][[term.form == "slow" for term in self._terms]] = -np.inf
            if self._curves and not nuisance.curved and not eager:
                odds[count] = factors[count] + math.log(CURVATURE_ODDS)
            if self._steps.places and not nuisance.step and not eager:
                anywhere = float(log_sum_exp(factors[count + 1 :] + np.log(self._steps.shares)))
                odds[count + 1] = anywhere + math.log(STEP_ODDS)
            if odds[best := int(odds.argmax())] <= (-np.inf if eager else _WORTH_TRYING):
                break
            if best < count:
                nuisance = replace(nuisance, activity=tuple(sorted({*nuisance.activity, self._terms[best]})))
            elif best == count:
                nuisance = replace(nuisance, curved=True)
            else:
                place = int((factors[count + 1 :] + np.log(self._steps.shares)).argmax())
                best, share = best + place, math.exp(anywhere - factors[best + place])
                step, column = self._steps.places[place], white[:, 1 + best]
                share = min(share, 1.0) * self._rarity(step, white[:, 0] @ column / (column @ column))
                nuisance = replace(nuisance, step=step, step_share=share)
            taken = white[:, 1 + best] / max(float(np.linalg.norm(white[:, 1 + best])), 1e-300)
            white, dof = white - np.outer(taken, taken @ white), dof - 1
        return nuisance

    def _rarity(self, step: Step, coefficient: float) -> float:
        """What the prior of `step` loses for its size. Without this, a binary's periastron could pass for one."""
        errors = self._observations.error[self._observations.instrument == step.instrument]
        return float(max(abs(coefficient) * self._size / np.median(errors) / _USUAL_STEP, 1.0) ** -4)


def _log_bayes_factors(white: np.ndarray, dof: int) -> np.ndarray:
    """For each column but the first, which is the data's, with a unit normal prior and the level of the noise free."""
    data, columns = white[:, 0], white[:, 1:]
    chi2, norms = data @ data + 1e-300, (columns**2).sum(axis=0)
    left = np.maximum(1 - (data @ columns) ** 2 / (norms + chi2 / dof) / chi2, 1e-12)
    return np.where(
        norms > 1e-12 * norms.max(), -0.5 * (dof * np.log(left) + np.log1p(norms * dof / chi2 / left)), -np.inf
    )


def _possible_steps(observations: Observations, sparse: bool) -> _Steps:
    """Between any two nights of one instrument that leave a few on each side. A longer gap is likelier to hold it."""
    places = []
    for j, name in enumerate(() if sparse else observations.instruments):
        time = observations.time[observations.instrument_index == j]
        lasts = np.flatnonzero(np.diff(night_index(time)))[_NIGHTS_A_SIDE - 1 : 1 - _NIGHTS_A_SIDE]
        places += [Step(name, float(time[last]), float(time[last + 1])) for last in lasts]
    places = sorted(places, key=lambda step: step.after - step.before)[:_MOST_STEPS]
    columns = [(observations.instrument == step.instrument) & (observations.time > step.after) for step in places]
    gaps = np.array([step.before - step.after for step in places])
    return _Steps(places, np.reshape(columns, (len(places), len(observations))).T, gaps / gaps.sum())
