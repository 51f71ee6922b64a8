"""Which of a fit's orbits the user has declared not to be planets.

The search takes no notice of the declaration. Forbidding those periods would only drive a signal to its aliases.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fit.model.velocities import PointFit
from fit.sample.routes import Inference
from fit.search.candidates import candidates_near
from fit.search.scan import Scanner
from fit.search.starts import without_planet
from fit.spec.priors import Prior
from fit.stats.quantiles import median
from fit.summary.draws import Draws
from fit.summary.flags import Finding, Flag

Range = tuple[float, float]  # of periods

CADENCES = (1 / 0.99727, 1.0, 2 / 0.99727, 1 / 29.5306, 1 / 365.25)  # cycles a day
SAME_PEAK = 0.6  # cycles over the baseline
_FRACTIONS = {2: "half", 3: "a third of", 4: "a quarter of"}
_TOLD_APART = 100.0  # the ratio of likelihoods
_HARMONIC_WIDTH = 0.04  # spots at different latitudes turn at different rates
_STRONGEST_HARMONIC = 3.0  # times the K of its fundamental
_NARROW = 1.5  # the harmonics of a wider range cover most shorter periods, and say nothing
_SURE, _POSSIBLE = 0.9, 0.05  # shares of the draws


class _Signal(NamedTuple):
    frequency: float  # in the range, even if the orbit is at an alias
    k: float
    range: Range


class Verdict(NamedTuple):
    reasons: dict[int, str]  # for each orbit that is no planet, by its place among the draws
    doubts: list[Finding]


def within(ranges: Sequence[Range], period: np.ndarray) -> np.ndarray:
    """Whether each `period` is in one of the `ranges`."""
    return np.any([(low <= period) & (period <= high) for low, high in ranges], axis=0)


def aliases(frequency: float, baseline: float) -> np.ndarray:
    """Those of this `frequency` that are separate peaks in data of this `baseline`."""
    resolved = np.array([cadence for cadence in CADENCES if cadence * baseline > 1])
    return np.maximum(np.abs(np.r_[frequency + resolved, frequency - resolved]), 1e-12)


def is_harmonic(period: np.ndarray, k: np.ndarray, signal_frequency: float, signal_k: float) -> np.ndarray:
    """Whether each `period` and `k` would be taken for a harmonic of this `signal_frequency` and `signal_k`."""
    near = [np.abs(1 / period / order / signal_frequency - 1) < _HARMONIC_WIDTH for order in _FRACTIONS]
    return np.any(near, axis=0) & (k <= _STRONGEST_HARMONIC * signal_k)


def declaration(ranges: Sequence[Range], period: float) -> str | None:
    """In words, that one of the `ranges` which holds this `period`."""
    return next((_declared(each) for each in ranges if each[0] <= period <= each[1]), None)


def judge(inference: Inference, draws: Draws, typical: PointFit, rng: np.random.Generator) -> Verdict:
    """The orbits of `inference`, given its `draws` and their `typical` fit. `rng` serves the scans.

    Planets that the user described are exempt, as is a double-lined binary.
    """
    family = inference.search.family
    blind = [n for n in range(inference.key.planets) if not draws.known[n] and not family.is_binary(n)]
    if not (family.settings.not_planet and blind):
        return Verdict({}, [])
    return _Judge(inference, draws, typical, rng).verdict(blind)


def _declared(periods: Range) -> str:
    return f"declared not a planet ({periods[0]:g} to {periods[1]:g} d)"


class _Judge:
    def __init__(self, inference: Inference, draws: Draws, typical: PointFit, rng: np.random.Generator) -> None:
        self._family, self._trend = inference.search.family, inference.key.trend
        self._ranges, self._draws, self._typical, self._rng = self._family.settings.not_planet, draws, typical, rng
        self._period, self._k = (median(draws.leading[name], axis=0).tolist() for name in ("period", "k"))
        self._signals: list[_Signal] = []

    def verdict(self, blind: list[int]) -> Verdict:
        reasons: dict[int, str] = {}
        doubted = []
        # What is left over of a signal in a range is set aside first, lest it be taken for a signal of its own.
        for test in (self._inside, self._left_over, self._at_an_alias, self._left_over, self._harmonic):
            for n in blind:
                if n not in reasons and (reason := test(n)):
                    reasons[n] = reason
                    doubted += [n] * (test != self._inside or self._share(n, self._ranges) < _SURE)
        doubts = [
            Finding(Flag.DECLARED_PERIOD, f"the signal at {self._period[n]:.5g} d may be a planet, but is {reasons[n]}")
            for n in doubted
        ]
        return Verdict(reasons, doubts + [doubt for n in blind if n not in reasons for doubt in self._doubts(n)])

    def _share(self, n: int, ranges: Sequence[Range]) -> float:
        """Of the draws in which this orbit is in one of `ranges`. It may change places, and others may be there too."""
        period = self._draws.values["period"]
        same = np.abs(1 / period[:, :, None] - 1 / np.array(self._period)) * self._family.baseline < SAME_PEAK
        unclaimed = ~same.any(axis=2)
        own = np.where(same[:, :, n].any(axis=1, keepdims=True), same[:, :, n], unclaimed)
        return float((own & within(ranges, period)).any(axis=1).mean())

    def _inside(self, n: int) -> str | None:
        for low, high in self._ranges:
            share, leads = self._share(n, [(low, high)]), low <= self._period[n] <= high
            if leads or share > 0.5:
                self._signals.append(_Signal(1 / min(max(self._period[n], low), high), self._k[n], (low, high)))
                return _declared((low, high)) + f", where it lies with a probability of {share:.0%}" * (share < _SURE)
        return None

    def _at_an_alias(self, n: int) -> str | None:
        """By the likelihood, since the prior of planets can favour an alias a thousandfold."""
        others, blind = aliases(1 / self._period[n], self._family.baseline), self._family.priors.blind
        for low, high in self._ranges:
            if not len(inside := others[within([(low, high)], 1 / others)]):
                continue
            slot = int(np.argsort(-self._typical.parameters.orbits.frequency[:, 0])[n])
            rest = without_planet(self._family, self._typical, slot)
            scan = Scanner(self._family, rest, self._trend, rest.weights)
            own = candidates_near(scan, blind, np.array([1 / self._period[n]]), self._rng, 1)
            there = replace(blind, period=Prior.of("loguniform", low=low, high=high))
            other = candidates_near(scan, there, inside, self._rng, 1)
            loss, frequency = (
                0.5 * scan.dof * math.log(other.noise[0] / own.noise[0]),
                float(other.orbits.frequency[0, 0]),
            )
            if loss < math.log(_TOLD_APART):
                self._signals.append(_Signal(frequency, self._k[n], (low, high)))
                return f"an alias of {1 / frequency:.5g} d, which fits too and is {_declared((low, high))}"
        return None

    def _left_over(self, n: int) -> str | None:
        """One orbit does not take up all of a signal that changes, and the rest shows at its aliases."""
        for signal in self._signals:
            apart = np.abs(aliases(signal.frequency, self._family.baseline) - 1 / self._period[n])
            if self._k[n] <= signal.k and (apart * self._family.baseline < SAME_PEAK).any():
                return f"an alias of {1 / signal.frequency:.5g} d, which is {_declared(signal.range)}"
        return None

    def _harmonic(self, n: int) -> str | None:
        for order, fraction in _FRACTIONS.items():
            fundamental = 1 / self._period[n] / order
            near = [signal for signal in self._signals if abs(fundamental / signal.frequency - 1) < _HARMONIC_WIDTH]
            for signal in near or self._in_the_residuals(fundamental):
                if self._k[n] <= _STRONGEST_HARMONIC * signal.k:
                    return f"a harmonic, at {fraction} {1 / signal.frequency:.5g} d, which is {_declared(signal.range)}"
        return None

    def _in_the_residuals(self, frequency: float) -> Iterator[_Signal]:
        """A fundamental that is too weak for a blind search may show plainly at the one period where it must be."""
        for periods in self._ranges:
            if periods[0] <= 1 / frequency <= periods[1]:
                scan = Scanner(self._family, self._typical, self._trend, self._typical.weights)
                sine = scan(np.array([frequency]), np.zeros(1), np.zeros(1))
                if sine.gain[0] > math.log(_TOLD_APART):
                    yield _Signal(frequency, math.hypot(sine.k_cos[0], sine.k_sin[0]), periods)

    def _doubts(self, n: int) -> Iterator[Finding]:
        for low, high in self._ranges:
            words = _declared((low, high))
            if (share := self._share(n, [(low, high)])) > _POSSIBLE:
                reason = f"planet {n + 1} has a probability of {share:.0%} of a period that is {words}"
                yield Finding(Flag.DECLARED_PERIOD, reason, n)
            for order, fraction in _FRACTIONS.items():
                if high < _NARROW * low and low <= order * self._period[n] <= high:
                    yield Finding(Flag.DECLARED_PERIOD, f"planet {n + 1} has {fraction} a period that is {words}", n)
