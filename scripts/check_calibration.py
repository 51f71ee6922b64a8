"""Statistical checks on simulated stars.

Usage: python scripts/check_calibration.py ranks --out DIR
       python scripts/check_calibration.py defaults --out DIR
       python scripts/check_calibration.py noise --out DIR --cadences SURVEY [--outliers 0.03]

`ranks` fits one-planet stars in white noise, half of them circular, under the priors that made them. It tests the ranks
of the true values and the reliability of P(eccentric), and draws DIR/calibration.png. `defaults` does the same with
default settings, for stars whose planets, trend, noise and outliers are drawn from the default priors. `noise` counts
the planets found, with default settings, in stars that have none. The exit status is 1 if a check fails,
which it does if any star has no posterior.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from default_stars import from_the_priors
from matplotlib.figure import Figure
from scipy import stats

from fit import Prior, Settings
from fit.model.star_priors import KIPPING
from fit.spec.prior_groups import DefaultPriors
from survey import Population, Run, RunOptions, fit_survey, simulate
from survey.reading import read_survey
from survey.simulation import Orbit

OPTIONS = RunOptions(spot_check=0)
NAMES = ("period", "k", "e")


def all_fitted(run: Run, count: int) -> bool:
    """A star that failed or is missing has no false planet and no rank, and must not pass for a success."""
    fitted = int((run.stars.status != "failed").sum())
    print(f"{fitted} of {count} stars were fitted")
    return fitted == count


def check_ranks(args: argparse.Namespace) -> bool:
    k = Prior.of("loguniform", low=1, high=100)
    population = Population(epochs=(5, 100), planets=(1, 1), k=k, e=KIPPING, circular_share=0.5)
    priors = DefaultPriors(population.period, k, KIPPING, population.offset, population.jitter)
    settings = Settings(
        planets=1, trend="no", noise="white", likelihood="gaussian", eccentricity="either", priors=priors
    )
    stars = list(simulate(args.stars, population, args.seed))
    run = fit_survey({star.name: star.observations for star in stars}, args.out, settings, OPTIONS)
    if not all_fitted(run, args.stars):
        return False
    return judge(run, {star.name: star.orbits for star in stars}, args)


def check_defaults(args: argparse.Namespace) -> bool:
    stars = {f"star{n}": from_the_priors(np.random.default_rng([args.seed, n])) for n in range(args.stars)}
    run = fit_survey({name: star.observations for name, star in stars.items()}, args.out, Settings(), OPTIONS)
    if not all_fitted(run, args.stars):
        return False
    table = run.stars.set_index("star").loc[list(stars)]
    print(pd.crosstab(np.array([star.noise for star in stars.values()]), table.noise, rownames=["true noise"]))
    excess = table.n_planets - [len(star.orbits) for star in stars.values()]
    print(f"too many planets: {(excess > 0).sum()} stars; too few, since the priors reach K = 0: {(excess < 0).sum()}")
    # A posterior is conditional on its count, so it describes the stars that have that count.
    return judge(run, {name: stars[name].orbits for name in table.index[excess == 0]}, args)


def judge(run: Run, orbits: dict[str, Sequence[Orbit]], args: argparse.Namespace) -> bool:
    """`orbits` are each star's true ones, by period."""
    rng, planets = (
        np.random.default_rng(args.seed),
        [(star, *each) for star in orbits for each in enumerate(orbits[star])],
    )
    ranks, claimed = np.empty((len(NAMES), len(planets))), np.empty(len(planets))
    for n, (star, planet, orbit) in enumerate(planets):
        draws = run.draws(star)
        claimed[n] = (draws["e"][..., planet] > 0).mean()
        for row, name in enumerate(NAMES):
            values, truth = draws[name][..., planet].ravel(), getattr(orbit, name)
            ranks[row, n] = ((values < truth).sum() + rng.random() * ((values == truth).sum() + 1)) / (values.size + 1)

    print(f"{len(planets)} orbits of {len(orbits)} stars are ranked")
    print(f"routes: {run.stars.route.value_counts().to_dict()}")
    print(f"not converged: {run.stars['flags'].fillna('').str.contains('not_converged').sum()} of {len(run.stars)}")
    passed = True
    for name, values in zip(NAMES, ranks, strict=True):
        passed &= are_uniform(name, values)
    eccentric = np.array([orbit.e > 0 for _, _, orbit in planets])
    return reliability(claimed, eccentric, ranks, args.out / "calibration.png") and passed


def are_uniform(name: str, ranks: np.ndarray) -> bool:
    uniformity, text, passed = stats.kstest(ranks, "uniform").pvalue, "", True
    for level in (0.68, 0.95):
        covered = (np.abs(ranks - 0.5) < level / 2).mean()
        sigmas = (covered - level) / np.sqrt(level * (1 - level) / len(ranks))
        text += f", {level:.0%} interval covers {covered:.1%} ({sigmas:+.1f} σ)"
        passed &= abs(sigmas) < 3
    print(f"{name}: Kolmogorov–Smirnov p = {uniformity:.3f}{text}")
    return bool(passed and uniformity > 0.003)


def reliability(claimed: np.ndarray, eccentric: np.ndarray, ranks: np.ndarray, path: Path) -> bool:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    for name, values in zip(NAMES, ranks, strict=True):
        left.hist(values, bins=10, range=(0, 1), histtype="step", label=name)
    left.set(xlabel="rank of the true value", ylabel="stars")
    left.legend()
    right.plot([0, 1], [0, 1], color="grey")
    right.set(xlabel="P(eccentric)", ylabel="share that is eccentric")
    bins, passed = np.digitize(claimed, [0.15, 0.3, 0.45, 0.6, 0.9]), True
    for members in (bins == n for n in np.unique(bins)):
        mean, share = claimed[members].mean(), eccentric[members].mean()
        error = np.sqrt((claimed * (1 - claimed))[members].sum() + 0.25) / members.sum()
        right.errorbar(mean, share, error, fmt="o", color="C0")
        print(f"P(eccentric) {mean:.2f}: {share:.2f} ± {error:.2f} of {members.sum()} stars are eccentric")
        passed &= abs(share - mean) < 3 * error
    figure.savefig(path, dpi=90)
    return passed


def check_noise(args: argparse.Namespace) -> bool:
    read = (star.observations for star in read_survey(args.cadences))
    cadences = [data for data in read if data and len(data) and not data.photometry]
    if not cadences:
        sys.exit(f"no star in {args.cadences} can be read")
    jitter = Prior.of("loguniform", low=0.5, high=10)
    population = Population(planets=(0, 0), jitter=jitter, outlier_share=args.outliers, cadences=cadences)
    stars = {star.name: star.observations for star in simulate(args.stars, population, args.seed)}
    run = fit_survey(stars, args.out, Settings(), OPTIONS)
    if not all_fitted(run, args.stars):
        return False
    false = run.stars.n_planets > 0
    print(f"{false.sum()} of them got a planet")
    return bool(false.mean() <= (0.02 if args.outliers else 0.01))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=("ranks", "defaults", "noise"))
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--stars", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cadences", type=Path, help="a survey whose times, errors and instruments are borrowed")
    parser.add_argument("--outliers", type=float, default=0.0, help="the share of points with ten times the noise")
    args = parser.parse_args()
    if args.stars < 1:
        parser.error("--stars must be at least 1")
    if args.check == "noise" and args.cadences is None:
        parser.error("noise needs --cadences")
    passed = {"ranks": check_ranks, "defaults": check_defaults, "noise": check_noise}[args.check](args)
    print("pass" if passed else "FAIL")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
