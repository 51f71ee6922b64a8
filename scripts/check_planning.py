"""Do three planned velocities settle a period more often than three on random nights?

Usage: python scripts/check_planning.py [--stars 100] [--seed 1] [--k 5 15]

Stars of one planet are observed from La Silla in two runs, and fitted with the default settings, until enough have a
planet whose leading period holds under 90%. Each then gets three more velocities within 30 nights, once as planned and
three times over on random nights at random hours at which it is up. Each time it is fitted afresh, and its period is
settled if one holds 90%. The exit status is 1 unless planning is right more often, by three standard errors.
"""

import argparse
import itertools
import math
import os
import sys
from collections.abc import Iterator
from typing import NamedTuple

from survey.environment import fit_environment

os.environ.update(fit_environment())

import numpy as np

import survey
from emulate import radial_velocity
from fit import Observations, StarFit, fit_star
from fit.model.star_priors import KIPPING
from fit.summary.vetting import SECURE_MODE_WEIGHT
from survey.planning.sky import Sky

SITE = survey.Site.of("la-silla")
NOON = 2_460_000 - SITE.longitude / 360
SLOTS = NOON + np.arange(800 * 72).reshape(800, 72) / 72  # (night, time)
PAST, AHEAD, NEW = 400, 30, 3  # nights, nights, velocities
RUN, A_RUN, APART = 14, 6, 100  # the nights of an earlier run, its velocities, and the least time to the other
TRIALS = 3  # of random nights, for each star
ERROR = 1.5  # m/s


class Star(NamedTuple):
    name: str
    position: tuple[float, float]
    orbit: tuple[float, ...]  # period, tp, e, omega, k
    jitter: float
    up: np.ndarray  # (night, time)
    start: int  # the first night to be planned

    def observe(self, time: np.ndarray, deviates: np.ndarray) -> np.ndarray:
        curve = radial_velocity(np.resize(time, 2 * A_RUN), *self.orbit, model="exact")[: len(time)]
        return np.asarray(curve) + math.hypot(ERROR, self.jitter) * deviates

    def random_times(self, nights: range, count: int, rng: np.random.Generator) -> np.ndarray:
        chosen = rng.choice([night for night in nights if self.up[night].any()], count, replace=False)
        return np.array([rng.choice(SLOTS[night, self.up[night]]) for night in chosen])

    def fit(self, time: np.ndarray, rv: np.ndarray) -> StarFit:
        return fit_star(Observations(time, rv, np.full(len(time), ERROR), unit="m/s"), name=self.name)

    def outcome(self, result: StarFit) -> str:
        rows = result.tables["planets"]
        if not rows or rows[0]["mode_weight"] < SECURE_MODE_WEIGHT:
            return "open"
        cycles = abs(1 / rows[0]["period"] - 1 / self.orbit[0]) * result.observations.baseline
        return "right" if cycles < 0.5 else "wrong"


def with_competing_periods(seed: int, amplitudes: list[float]) -> Iterator[tuple[Star, StarFit, np.random.Generator]]:
    sky = Sky(SITE, SLOTS.ravel())
    for number in itertools.count():
        rng = np.random.default_rng([seed, number])
        position = rng.uniform(0, 360), math.degrees(math.asin(rng.uniform(-0.9, 0.2)))
        up = ~np.isnan(sky.airmass(position)).reshape(SLOTS.shape)
        period, k = np.exp(rng.uniform(np.log([2, amplitudes[0]]), np.log([30, amplitudes[1]])))
        e = float(KIPPING.quantile(rng.random())) * (rng.random() < 0.5)
        orbit = period, NOON + period * rng.random(), e, rng.uniform(0, 2 * math.pi), k
        start = next(night for night in itertools.count(PAST) if up[night : night + AHEAD].any(axis=1).all())
        star = Star(f"star {number}", position, orbit, rng.uniform(0.5, 2), up, start)
        runs = [night for night in range(PAST - RUN) if up[night : night + RUN].any(axis=1).all()]
        one = rng.choice(runs)
        other = rng.choice([night for night in runs if abs(night - one) >= APART])
        time = np.concatenate([star.random_times(range(night, night + RUN), A_RUN, rng) for night in (one, other)])
        first = star.fit(time, star.observe(time, rng.standard_normal(len(time))))
        if first.summary["n_planets"] and star.outcome(first) == "open":
            yield star, first, rng


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--k", type=float, nargs=2, default=[5, 15], help="the range of semi-amplitudes, in m/s")
    args = parser.parse_args()
    outcomes, promised = [], []
    for star, first, rng in itertools.islice(with_competing_periods(args.seed, args.k), args.stars):
        plan = survey.plan_velocities(first, NEW, SLOTS[star.start, 1], AHEAD, site=SITE, position=star.position)
        by_chance = [star.random_times(range(star.start, star.start + AHEAD), NEW, rng) for _ in range(TRIALS)]
        data = first.observations
        refits = (
            star.fit(np.r_[data.time, time], np.r_[data.rv, star.observe(time, rng.standard_normal(NEW))])
            for time in (plan["time"].to_numpy(), *by_chance)
        )
        outcomes.append([star.outcome(refit) for refit in refits])
        promised.append(plan["p_settled"].iloc[-1])
        weight = first.tables["planets"][0]["mode_weight"]
        print(f"{star.name}: {weight:.0%} before, {promised[-1]:.0%} expected; {', '.join(outcomes[-1])}", flush=True)
    planned, random = np.hsplit(np.array(outcomes), [1])
    for label, own in (("planned", planned), ("random", random)):
        print(f"{label}: " + ", ".join(f"{np.mean(own == word):.1%} {word}" for word in ("right", "wrong", "open")))
    print(f"The plans expected {np.mean(promised):.1%} to be settled.")
    gains = (planned == "right").mean(axis=1) - (random == "right").mean(axis=1)
    error = gains.std(ddof=1) / math.sqrt(len(gains))
    print(f"Planning gains {gains.mean():.1%} ± {error:.1%}.")
    passed = gains.mean() > 3 * error
    print("pass" if passed else "FAIL")
    return int(not passed)


if __name__ == "__main__":
    with survey.caching_kernels():
        sys.exit(main())
