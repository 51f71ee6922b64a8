"""The signals that are not reported as planets, and why: nothing that a search saw is hidden."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fit.model.family import ModelFamily
from fit.model.parameters import Orbits
from fit.sample.routes import Inference
from fit.search.record import DETECTION_ODDS, Rival
from fit.stats.mixture import log_sum_exp
from fit.stats.quantiles import median
from fit.summary.draws import Draws
from fit.summary.not_planets import CADENCES, SAME_PEAK, declaration
from fit.summary.rows import CandidateRow

_PLAUSIBLE = 0.05
_MOST = 12


class _Solution(NamedTuple):
    """One mode of one model."""

    frequency: np.ndarray  # (planet,)
    k: np.ndarray
    probability: float
    convincing: np.ndarray  # (planet,): would have been reported under its own nuisance, or but for the indicators


def candidate_rows(inference: Inference, draws: Draws, set_aside: Mapping[int, str]) -> list[CandidateRow]:
    """For the star of `inference`, whose orbits are in `draws`. The likeliest come first.

    `set_aside` has the reason for each of those orbits that is no planet.
    """
    family, planets = inference.search.family, inference.key.planets
    solutions = sorted(_solutions(inference, draws), key=lambda solution: -solution.probability)
    reported = 1 / median(draws.leading["period"], axis=0)[:planets]
    seen, rows, declared = list(reported), [], []
    frequencies = np.concatenate([[], *(each.frequency for each in solutions)])
    owners = np.repeat(np.arange(len(solutions)), [len(each.frequency) for each in solutions])

    def with_signal_at(frequency: float) -> list[_Solution]:
        return [solutions[n] for n in dict.fromkeys(owners[_same(frequencies, frequency, family)].tolist())]

    for n, reason in set_aside.items():
        share = sum(each.probability for each in with_signal_at(reported[n]))
        period, k = (float(median(draws.leading[name][:, n])) for name in ("period", "k"))
        declared.append(CandidateRow(period=period, k=k, probability=min(share, 1.0), reason=reason))
    for solution in solutions:
        if solution.probability < _PLAUSIBLE / 10 and not solution.convincing.any():
            continue
        for frequency, k in zip(solution.frequency, solution.k, strict=True):
            if _same(np.array(seen), frequency, family).any():
                continue
            holding = with_signal_at(frequency)
            probability = min(sum(each.probability for each in holding), 1.0)
            if probability >= _PLAUSIBLE or any(
                each.convincing[_same(each.frequency, frequency, family)].any() for each in holding
            ):
                lacking = [n for n, own in enumerate(reported) if not _same(solution.frequency, own, family).any()]
                reason = _reason(family, frequency, probability, {n: reported[n] for n in lacking})
                reason = "; ".join(filter(None, [declaration(family.settings.not_planet, 1 / frequency), reason]))
                rows.append(
                    CandidateRow(period=1 / float(frequency), k=float(k), probability=probability, reason=reason)
                )
                seen.append(frequency)
    rows = sorted(rows, key=lambda row: -row.probability)[: _MOST - len(declared)]
    return sorted(declared + rows, key=lambda row: -row.probability)


def _solutions(inference: Inference, draws: Draws) -> Iterator[_Solution]:
    search = inference.search
    shares = search.probabilities()
    for rival, share in zip(search.all_models(), shares, strict=True):
        sampled = rival.family is search.family and rival.planets == len(draws.planets)
        if sampled:
            yield from _sampled(draws, share)
        if rival.modes.key.planets == rival.planets:
            yield from _found(rival, 0.0 if sampled else share)


def _sampled(draws: Draws, share: float) -> Iterator[_Solution]:
    modes = draws.values["mode"]
    for mode, weight in enumerate((np.bincount(modes) / len(modes))[: 2 * _MOST]):
        period, k = (median(draws.values[name][modes == mode], axis=0) for name in ("period", "k"))
        yield _Solution(1 / period, k, share * weight, np.zeros(len(period), dtype=bool))


def _found(rival: Rival, share: float) -> Iterator[_Solution]:
    modes, known = rival.modes, len(rival.family.priors.known)

    def solution(orbits: Orbits, probability: float, chosen: bool, unsuspected: bool) -> _Solution:
        frequency = np.asarray(orbits.frequency[:, 0])
        suspected = [unsuspected and rival.family.witnesses.suspicion(each) is not None for each in frequency]
        return _Solution(frequency, np.asarray(orbits.k[:, 0]), probability, np.array(suspected, dtype=bool) | chosen)

    # A rough evidence is that of the best mode, and says nothing of the others.
    log_weights = modes.peaks.log_evidence[: None if rival.fitted else 1]
    weights = np.exp(log_weights - log_sum_exp(log_weights)) * rival.share_in_modes
    suspicion = float(rival.family.suspicion(modes.best.parameters.orbits)[0])
    unsuspected = share * weights[0] * math.exp(-suspicion) > DETECTION_ODDS * _PLAUSIBLE and rival.planets > known
    for lane, weight in enumerate(weights):
        leads = bool(not lane and weight > 0.3)
        orbits = modes.parameters.take([lane]).orbits
        yield solution(orbits, share * weight, leads and rival.chosen, leads and unsuspected)
    if modes.set_aside is not None:
        yield solution(modes.set_aside, 0.0, False, True)


def _same(frequencies: np.ndarray, frequency: float, family: ModelFamily) -> np.ndarray:
    return np.abs(frequencies - frequency) * family.baseline < SAME_PEAK


def _reason(family: ModelFamily, frequency: float, probability: float, replaced: dict[int, float]) -> str:
    """`replaced` has the frequencies of the reported planets that are absent where this signal is present."""
    nuisance = family.nuisance
    for n, own in replaced.items():
        beats = np.abs([own - frequency, own + frequency])
        if any(_same(beats, cadence, family).any() for cadence in CADENCES):
            return f"alias of planet {n + 1}"
    if suspicion := family.witnesses.suspicion(frequency):
        return f"activity: {suspicion.reason}"
    if probability >= _PLAUSIBLE:
        return f"another period for planet {min(replaced) + 1}" if replaced else "not secure"
    slow = frequency * family.baseline < 4
    if nuisance.step and slow:
        return f"a step in the zero point of {nuisance.step.instrument}"
    if nuisance.curved and slow:
        return "a curved trend"
    if nuisance.noise == "rotation":
        return "activity: the noise of a rotating star explains it"
    if nuisance.activity:
        return f"activity: gone once {', '.join(term.label for term in nuisance.activity)} is allowed for"
    return f"{nuisance.in_words()} explains it"
