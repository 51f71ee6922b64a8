"""Check `rvemu completeness` and `rvemu population`, on fits with every default.

Usage: python scripts/check_population.py rvsearch FOLDER --out DIR [--check N]
       python scripts/check_population.py coverage --out DIR [--surveys 20] [--stars 20] [--seed 1]
       python scripts/check_population.py reweighting [--surveys 1000] [--planets 14] [--seed 1]
       python scripts/check_population.py speed [--epochs 100] [--seed 1]

rvsearch  FOLDER has stars/, masses.csv, and RVSearch's 50% masses in rvsearch.csv. Each star's median ratio must be
          within a factor of two.
coverage  Simulated surveys, each with its own rates and eccentricities, go through the fit and the injections. The
          intervals must hold the truth as often as they claim, within 3σ.
reweighting  The same test of the eccentricities alone, on far more surveys: each planet has an analytic posterior, and
          the selection is known.
speed     1,000 injections in a star of 100 epochs must take under a minute of CPU, with their full searches.

Wherever the shortcut runs, it must agree with the full search on 95% of the sample. The exit status is 1 if anything
fails. The first two resume, if DIR is given again.
"""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from survey.environment import fit_environment

os.environ.update(fit_environment())

import numpy as np
import pandas as pd
from scipy import special, stats

import emulate
import survey
from fit import Observations, Prior, Settings, StarFacts, StarFit
from fit.model.star_priors import E_MAX, KIPPING
from fit.population.bins import Bins
from fit.population.eccentricities import RANGES, Eccentricities, Refusal, beta_shape, eccentricity_distribution
from fit.population.planets import E_MIDDLES, Counted, counted_planets
from survey.occurrence.completeness import AGREEMENT
from survey.occurrence.injecting import inject_run
from survey.reading import read_facts
from survey.running.inputs import StarsInMemory
from survey.running.jobs import Recipe
from survey.running.runner import in_this_process, run_survey

PERIODS, MASSES = (3, 20, 150), (20, 80, 320)  # the bins, in days and Earths
LIGHTEST = 10  # planets below the bins are there too, to scatter in and to add to the noise
RATES = 0.1, 0.4  # of each bin, log-uniform
EPOCHS = 25, 32
LEVELS = 0.6827, 0.95
E_ERRORS = 0.02, 0.3  # of e cos ω and e sin ω in the analytic posteriors, log-uniform


def agrees(completeness: survey.Completeness) -> bool:
    print(completeness)
    rows = pd.concat(completeness.injections(name) for name in completeness.stars).query("searched >= 0")
    near = rows[(rows["k"] / rows["k_scale"]).between(0.7, 2.8)]
    print(f"Within a factor of two of the threshold: {(near['searched'] == near['shortcut']).sum()} of {len(near)}")
    return completeness.agreement.agreeing >= AGREEMENT * completeness.agreement.searched


def rvsearch(args: argparse.Namespace) -> bool:
    options = survey.RunOptions(workers=args.workers, spot_check=0)
    survey.fit_survey(args.folder / "stars", args.out, options=options, facts=read_facts(args.folder / "masses.csv"))
    completeness = survey.measure_completeness(args.out, check=args.check, options=options)
    passed = agrees(completeness)
    for star, theirs in pd.read_csv(args.folder / "rvsearch.csv").groupby("star"):
        ours = completeness.table[completeness.table["star"] == star].fillna({"msini_50_mearth": np.inf})
        masses = np.exp(np.interp(np.log(theirs["a_au"]), np.log(ours["a_au"]), np.log(ours["msini_50_mearth"])))
        ratios = masses / theirs["msini_50"].to_numpy()
        print(f"{star}: {np.median(ratios):.2f} times RVSearch's mass, from {ratios.min():.2f} to {ratios.max():.2f}")
        passed &= bool(0.5 < np.median(ratios) < 2)
    return passed


def draw_distribution(rng: np.random.Generator) -> tuple[dict, Callable[[], float]]:
    """One of eccentricities, from their prior: its true values, and a function that draws an e."""
    circular, *shape = rng.uniform(*RANGES.T)
    slab = stats.beta(*beta_shape(*shape))
    cut = slab.cdf(E_MAX)
    truth = {"circular_share": circular, "mean_e": (1 - circular) * slab.expect(ub=E_MAX) / cut}
    truth["share_above_0.3"] = (1 - circular) * (slab.sf(0.3) - slab.sf(E_MAX)) / cut
    return truth, lambda: 0.0 if rng.random() < circular else slab.ppf(cut * rng.random())


def add_ranks(ranks: dict[str, list[float]], found: Eccentricities, truth: dict) -> None:
    draws = {"circular_share": found.circular_share, "mean_e": found.mean, "share_above_0.3": found.above(0.3)}
    for name, values in draws.items():
        ranks[name].append(np.mean(values < truth[name]))


def covers(ranks: dict[str, list[float]], surveys: int) -> bool:
    passed = len(ranks["mean_e"]) >= surveys / 2
    for name, values in ranks.items():
        for level in LEVELS:
            inside, count = int(np.sum(np.abs(np.array(values) - 0.5) < level / 2)), len(values)
            excess = (inside - level * count) / np.sqrt(level * (1 - level) * max(count, 1))
            print(f"{name}: the {level:.0%} interval covers {inside} of {count} ({excess:+.1f}σ)")
            passed &= abs(excess) < 3 and count >= surveys / 2
    return passed


def draw_survey(number: int, stars: int, seed: int) -> tuple[dict, dict, dict]:
    """The true values, and the stars' observations and masses by name. The eccentricities follow their prior."""
    rng = np.random.default_rng([seed, number])
    rates = np.exp(rng.uniform(*np.log(RATES), (2, 2)))
    truth, draw_e = draw_distribution(rng)
    truth["rates"] = rates.ravel()
    lighter = rates[:, :1] * np.log(MASSES[0] / LIGHTEST) / np.log(MASSES[1] / MASSES[0])
    quiet = survey.Population(epochs=EPOCHS, planets=(0, 0), baseline=500)
    observations, facts = {}, {}
    for star in survey.simulate(stars, quiet, int(rng.integers(2**31))):
        data, name, mass = star.observations, f"{number:02d}-{star.name}", rng.uniform(0.7, 1.2)
        rv, times = data.rv.copy(), np.resize(data.time, EPOCHS[1])  # one shape, which compiles once
        for (column, row), rate in np.ndenumerate(np.hstack([lighter, rates])):
            for _ in range(rng.poisson(rate)):
                bounds = PERIODS[column : column + 2], (LIGHTEST, *MASSES)[row : row + 2]
                period, earths = np.exp(rng.uniform(*np.log(bounds).T))
                e = draw_e()
                k = 0.08946 * earths * (period / 365.25) ** (-1 / 3) * mass ** (-2 / 3) / np.sqrt(1 - e**2)
                orbit = period, times[0] + period * rng.random(), e, rng.uniform(0, 2 * np.pi), k
                rv += np.asarray(emulate.radial_velocity(times, *orbit, model="exact"))[: len(rv)]
        observations[name], facts[name] = Observations(data.time, rv, data.error, unit="m/s"), StarFacts(mass)
    return truth, observations, facts


def coverage(args: argparse.Namespace) -> bool:
    surveys = [draw_survey(number, args.stars, args.seed) for number in range(args.surveys)]
    # As one run, so that the kernels are loaded once. Each survey's rates use only its own stars and their injections.
    stars, facts = ({name: value for each in surveys for name, value in each[part].items()} for part in (1, 2))
    options = survey.RunOptions(workers=args.workers, spot_check=0)
    survey.fit_survey(stars, args.out, options=options, facts=facts)
    passed = agrees(survey.measure_completeness(args.out, args.injections, args.check, options))
    ranks: dict[str, list[float]] = defaultdict(list)
    counted = expected = 0.0
    for number, (truth, names, _) in enumerate(surveys):
        found = survey.fit_population(args.out, period=PERIODS, msini_mearth=MASSES, stars=list(names))
        seen = np.isfinite(found.rate_draws[0])
        ranks["rates"] += (found.rate_draws < truth["rates"]).mean(axis=0)[seen].tolist()
        counted += found.occurrence["n_planets"][seen].sum()
        expected += (found.occurrence["effective_stars"] * truth["rates"])[seen].sum()
        if found.eccentricities is None:
            print(f"survey {number} is refused its eccentricities: {found.refusal}")
        else:
            add_ranks(ranks, found.eccentricities, truth)
    print(f"{counted:.1f} planets were counted, and the true rates predict {expected:.1f} ± {expected**0.5:.1f}")
    passed &= abs(counted - expected) < 3 * expected**0.5
    return covers(ranks, args.surveys) and passed


def measured(e: float, rng: np.random.Generator) -> Iterator[Counted]:
    """A planet with 2,000 draws under the default prior, given normal errors on e cos ω and e sin ω."""
    error, edges = np.exp(rng.uniform(*np.log(E_ERRORS))), np.linspace(0, E_MAX, 1000)
    seen, values = np.hypot(*rng.normal([e, 0], error)), np.append(0, (edges[1:] + edges[:-1]) / 2)
    likelihood = np.exp(-0.5 * ((values - seen) / error) ** 2) * special.i0e(values * seen / error**2)
    weights = likelihood * np.append(1, np.diff(KIPPING.cdf(edges)))
    es = rng.choice(values, (1, 2000, 1), p=weights / weights.sum())
    draws, flat = {"period": 0 * es + 10, "k": 0 * es + 10, "e": es}, Prior.of("loguniform", low=1, high=100).spec()
    priors = {"planets": [{"period": flat, "k": flat, "e": KIPPING.spec(), "p_eccentric": 0.5}]}
    fit = StarFit("star", {"baseline": 500.0, "ess": es.size}, {"planets": [{"period": 10, "k": 10}]}, draws, priors)
    return counted_planets(fit, Bins("period", (1, 100), "k", (1, 100)), (1, 100))


def reweighting(args: argparse.Namespace) -> bool:
    ranks: dict[str, list[float]] = defaultdict(list)
    for number in range(args.surveys):
        rng, planets = np.random.default_rng([args.seed, number]), list[Counted]()
        truth, draw_e = draw_distribution(rng)
        while len(planets) < args.planets:
            if rng.random() < np.sqrt(1 - (e := draw_e()) ** 2):
                planets += measured(e, rng)
        with contextlib.suppress(Refusal):
            add_ranks(ranks, eccentricity_distribution(planets, np.ones(1), np.sqrt(1 - E_MIDDLES**2), rng), truth)
    print(f"{args.surveys - len(ranks['mean_e'])} of {args.surveys} surveys were refused")
    return covers(ranks, args.surveys)


def speed(args: argparse.Namespace) -> bool:
    (star,) = survey.simulate(1, survey.Population(epochs=(args.epochs,) * 2, planets=(0, 0)), args.seed)
    recipe, options = Recipe(Settings(), emulate.load_emulator()), survey.RunOptions(spot_check=0)
    for label in ("with any compiling", "once compiled"):
        with tempfile.TemporaryDirectory() as folder:
            run_survey(
                StarsInMemory.of({star.name: star.observations}), folder, recipe, options, {}, None, in_this_process
            )
            started = time.process_time()
            completeness = inject_run(Path(folder), recipe, 1000, None, options, where=in_this_process)
            seconds = time.process_time() - started
            print(f"{seconds:.1f} s of CPU in all, {label}")
            passed = agrees(completeness)
        if seconds < 60:
            break
    return passed and seconds < 60


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    checks = parser.add_subparsers(required=True)
    runs = rvsearch, coverage, reweighting, speed
    real, simulated, analytic, timed = parsers = [checks.add_parser(check.__name__) for check in runs]
    for each, check in zip(parsers, runs, strict=True):
        each.set_defaults(run=check)
    real.add_argument("folder", type=Path)
    for each in (real, simulated):
        each.add_argument("--out", type=Path, required=True)
        each.add_argument("--workers", type=int)
        each.add_argument("--check", type=int, help="injections to search in full")
    for name, default in ("--surveys", 20), ("--stars", 20), ("--injections", 100), ("--seed", 1):
        simulated.add_argument(name, type=int, default=default)
    for name, default in ("--surveys", 1000), ("--planets", 14), ("--seed", 1):
        analytic.add_argument(name, type=int, default=default)
    timed.add_argument("--epochs", type=int, default=100)
    timed.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    passed = args.run(args)
    print("pass" if passed else "FAIL")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
