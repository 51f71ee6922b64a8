"""Compare the period modes of sparse stars with brute-force rejection sampling under the exact model.

Usage: python scripts/check_sparse.py [--millions 20]

The brute force draws every parameter from its prior and shares only the exact curve with the fit.
The exit status is 1 if a mode's weight differs by more than three Monte Carlo errors and 0.01, or if either side
has too few draws to tell.
"""

import argparse
import os
import sys

from survey.environment import fit_environment

os.environ.update(fit_environment())

import jax
import numpy as np

from emulate import radial_velocity
from fit import Observations, Prior, Settings, fit_star
from fit.spec.prior_groups import DefaultPriors
from fit.summary.period_modes import period_modes
from survey import Population, simulate

POPULATION = Population(
    epochs=(4, 6),
    planets=(1, 1),
    period=Prior.of("loguniform", low=20, high=200),
    k=Prior.of("loguniform", low=5, high=20),
    e=Prior.of("uniform", low=0, high=0.7),
    offset=Prior.of("normal", mean=0, sd=3),
    error=Prior.of("uniform", low=1.5, high=2.5),
    baseline=200,
)
BATCH = 500_000
MIN_ESS, MIN_SURVIVORS = 400, 10  # with fewer, the Monte Carlo error would excuse almost any weight
exact_velocity = jax.jit(lambda *elements: radial_velocity(*elements, model="exact"))


def rejection_sample(observations: Observations, batches: int, rng: np.random.Generator) -> np.ndarray:
    """The periods of the draws that survive."""
    time, rv, error = (column[:, None] for column in (observations.time, observations.rv, observations.error))
    priors = (POPULATION.period, POPULATION.k, POPULATION.e, POPULATION.offset, POPULATION.jitter)
    ceiling, kept = -0.5 * np.log(error**2 + POPULATION.jitter.low**2).sum(), []
    for _ in range(batches):
        period, k, e, offset, jitter = (prior.quantile(rng.random(BATCH)) for prior in priors)
        curve = np.asarray(
            exact_velocity(time, period, period * rng.random(BATCH), e, 2 * np.pi * rng.random(BATCH), k)
        )
        variance = error**2 + jitter**2
        log_likelihood = -0.5 * ((rv - offset - curve) ** 2 / variance + np.log(variance)).sum(axis=0)
        kept.append(period[log_likelihood - ceiling > np.log(rng.random(BATCH))])
    return np.concatenate(kept)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=20, help="prior draws for each star")
    batches = parser.parse_args().millions * 1_000_000 // BATCH
    priors = DefaultPriors(POPULATION.period, POPULATION.k, POPULATION.e, POPULATION.offset, POPULATION.jitter)
    failures = 0
    for star in simulate(5, POPULATION):
        result = fit_star(star.observations, Settings(planets=1, noise="white", likelihood="gaussian", priors=priors))
        ours, brute = (
            result.draws["period"].ravel(),
            rejection_sample(star.observations, batches, np.random.default_rng(0)),
        )
        ess = float(result.summary["ess"] or 0)
        print(f"{star.name}: {len(star.observations)} epochs, ESS {ess:.0f}, {len(brute)} survivors")
        if not (ess >= MIN_ESS and len(brute) >= MIN_SURVIVORS):
            print("  too few to compare")
            failures += 1
            continue
        labels = period_modes(star.observations.baseline / np.concatenate([ours, brute])[:, None])
        for mode in range(min(labels.max() + 1, 4)):
            found, expected = ((part == mode).mean() for part in np.split(labels, [len(ours)]))
            pooled = (labels == mode).mean()  # with few survivors, the brute force alone may see none of a mode
            error = np.sqrt(pooled * (1 - pooled) * (1 / len(brute) + 1 / ess))
            failures += abs(found - expected) > 3 * error + 0.01
            period = np.median(np.concatenate([ours, brute])[labels == mode])
            print(f"  P = {period:6.1f} d: weight {found:.3f}, brute force {expected:.3f} ± {error:.3f}")
    print("FAIL" if failures else "pass")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
