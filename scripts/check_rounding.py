#!/usr/bin/env python3
"""How far the rounding of stored draws moves the posteriors of simulated sparse stars, in Monte Carlo errors.

Exits with 1 if a quantile moves by its Monte Carlo error, or a stored log likelihood is not that of its draw.
"""

import argparse
import sys
from collections import defaultdict

import numpy as np

import fit
import survey
from survey.store.rounding import is_roundable, rounded_draws

LEVELS = np.array([0.025, 0.16, 0.5, 0.84, 0.975])
NAMES = ("period", "k", "e", "omega", "tc", "offset", "jitter")


def shifts(whole: np.ndarray, rounded: np.ndarray) -> np.ndarray:
    """The share of the draws that each quantile moves past, over that share's error for independent draws."""
    ordered = np.sort(whole)
    before, after = (np.searchsorted(ordered, np.quantile(values, LEVELS)) for values in (whole, rounded))
    return np.abs(after - before) / np.sqrt(len(whole) * LEVELS * (1 - LEVELS))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, default=100)
    args = parser.parse_args()

    population = survey.Population(epochs=(4, 12), planets=(0, 1), k=fit.Prior.of("loguniform", low=1, high=100))
    moved, changes, errors = defaultdict(list), [], []
    for star in survey.simulate(args.stars, population):
        with survey.caching_kernels():
            result = fit.fit_star(star.observations, name=star.name)
        if not is_roundable(result):
            continue
        whole, draws = result.draws, rounded_draws(result)
        for name in NAMES:
            moved[name].append(shifts(*(each[name][..., 0].ravel() for each in (whole, draws))))
        changes.append(np.std(draws["log_likelihood"] - whole["log_likelihood"]))
        errors.append(np.abs(fit.StarModel.from_fit(result).log_likelihood(draws) - draws["log_likelihood"]).max())

    print(f"{len(changes)} sparse stars\n| Parameter | Mean shift | Largest |\n|---|---|---|")
    for name, values in moved.items():
        print(f"| {name} | {np.mean(values):.2f} | {np.max(values):.2f} |")
    print(f"Rounding changes ln L by {np.median(changes):.3f} rms, and the stored one is within {max(errors):.1e}")
    return 0 if max(map(np.max, moved.values())) < 1 and max(errors) < 1e-4 else 1


if __name__ == "__main__":
    sys.exit(main())
