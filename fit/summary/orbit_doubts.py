"""Ways in which a well-fitted Keplerian may still be the wrong picture."""

import itertools
import math
from collections.abc import Iterator, Mapping

import numpy as np

from fit.model.family import ModelFamily
from fit.model.parameters import TURN
from fit.model.velocities import PointFit
from fit.search.scan import adjustments, orthonormal
from fit.stats.quantiles import median
from fit.summary import masses
from fit.summary.flags import Finding, Flag

Values = Mapping[str, np.ndarray]  # the draws of the leading mode

_SECURELY_ECCENTRIC = 0.9
_LUCY_SWEENEY = 2.45  # standard deviations: the same, where the prior has no circular orbits
_AS_WELL = 4.0  # in χ²
_UNSEEN_ARC = math.radians(100)  # of true anomaly
_NEAR_RESONANCE = 0.04
_MASSIVE = 5e-4  # the pair's mass over the star's
_HARMONIC_WIDTH, _HARMONIC_K = 0.01, 0.2


def resonant_pair(family: ModelFamily, best: PointFit, trend: bool, draws: Values, n: int) -> Iterator[Finding]:
    """Whether two circular orbits at 2:1 fit as well as planet `n` of `draws`.

    `best` is their typical fit from `family`, with or without a `trend`.
    """
    orbits = best.parameters.orbits
    slot = int(np.argsort(-orbits.frequency[:, 0])[n])
    frequency, planet = float(orbits.frequency[slot, 0]), family.priors.planets(len(orbits.e))[slot]
    e = draws["e"][:, n]
    if planet.p_eccentric < 1:
        eccentric = bool(np.mean(e > 0) >= _SECURELY_ECCENTRIC)
    else:
        eccentric = not planet.e.fixed and median(e) > _LUCY_SWEENEY * e.std()
    if not eccentric or frequency * family.baseline < 1:
        return
    keplerians, time = family.velocities.keplerians, family.epochs.time
    own = orbits.select([slot])
    curve = np.asarray(keplerians.velocity(own, time))
    rounder = np.asarray(keplerians.velocity(own._replace(e=0.999 * own.e), time))
    waves = np.hstack([wave(TURN * harmonic * frequency * time) for harmonic in (1, 2) for wave in (np.cos, np.sin)])
    without = np.array([orbits.k_cos, orbits.k_sin])
    without[:, slot] = 0
    rest = best._replace(parameters=best.parameters.set(orbits=orbits._replace(k_cos=without[0], k_sin=without[1])))
    whitener = family.velocities.whitener(best.parameters, best.weights[:, None])

    def chi2(*columns: np.ndarray) -> float:
        white = whitener(np.hstack([best.residual[:, None] + curve, *columns]))
        basis = orthonormal(white[:, 1:])
        return float(white[:, 0] @ white[:, 0] - np.sum((white[:, 0] @ basis) ** 2))

    # The pair may change its period too, but keeps the ratio.
    a, b, c, d = np.linalg.lstsq(waves, curve[:, 0] - curve.mean())[0]
    drift = time * (waves @ np.array([b, -a, 2 * d, -2 * c]))[:, None]
    if (
        chi2(adjustments(family, rest, trend), waves, drift)
        < chi2(adjustments(family, best, trend), rounder) + _AS_WELL
    ):
        reason = (
            f"two circular orbits, of {1 / frequency:.4g} and {0.5 / frequency:.4g} d, fit as well as planet {n + 1}"
        )
        yield Finding(Flag.RESONANT_PAIR, reason, n)


def unseen_periastron(family: ModelFamily, draws: Values, n: int) -> Iterator[Finding]:
    """Whether the epochs of `family` miss the part of the orbit of planet `n` that decides K, in most `draws`."""
    period, tp, e = (draws[name][:: max(len(draws["e"]) // 128, 1), n] for name in ("period", "tp", "e"))
    if median(e) < 0.4:
        return
    phase = (family.observations.time[:, None] - tp) / period % 1
    # The mean anomaly that goes with a true anomaly has a closed form, so the arc is tried at each place.
    ends = np.linspace(-_UNSEEN_ARC, 0, 9)[1:-1, None] + np.array([0, _UNSEEN_ARC])[:, None, None]
    eccentric = 2 * np.arctan(np.sqrt((1 - e) / (1 + e)) * np.tan(ends / 2))
    before, after = (eccentric - e * np.sin(eccentric)) / TURN
    unseen = ((phase.max(axis=0) - 1 < before) & (phase.min(axis=0) > after)).any(axis=0)
    if unseen.mean() > 0.5:
        yield Finding(Flag.UNSEEN_PERIASTRON, f"K of planet {n + 1} rests on a periastron that was not observed", n)


def interacting(draws: Values) -> Iterator[Finding]:
    """Massive pairs near a first-order resonance among `draws`, and weak signals at their harmonics."""
    period, k, e = (median(draws[name], axis=0) for name in ("period", "k", "e"))
    # For a star like the Sun. Other stars move the mass by less than the threshold is uncertain.
    ratio = np.cbrt(masses.mass_function(period, k, e))
    for inner, outer in itertools.combinations(range(len(period)), 2):
        order = next(
            (j for j in (2, 3, 4) if abs(period[outer] / period[inner] * (j - 1) / j - 1) < _NEAR_RESONANCE), 0
        )
        if (
            not order
            or ratio[inner] + ratio[outer] < _MASSIVE
            or min(k[inner], k[outer]) < 0.1 * max(k[inner], k[outer])
        ):
            continue
        pair = f"planets {inner + 1} and {outer + 1}"
        for n in (inner, outer):
            yield Finding(
                Flag.INTERACTING, f"{pair} are massive and near {order}:{order - 1}, so they perturb each other", n
            )
        sums = np.array([i / period[inner] + j / period[outer] for i in range(5) for j in range(-3, 5)])
        for n in np.flatnonzero(k < _HARMONIC_K * min(k[inner], k[outer])).tolist():
            if np.abs(sums * period[n] - 1).min() < _HARMONIC_WIDTH:
                yield Finding(
                    Flag.INTERACTING, f"planet {n + 1} lies at a harmonic of {pair}, and may be their interaction", n
                )
