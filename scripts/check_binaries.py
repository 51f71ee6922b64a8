"""Checks on double-lined binaries, with default settings.

Usage: python scripts/check_binaries.py real FOLDER
       python scripts/check_binaries.py ranks --out DIR
       python scripts/check_binaries.py time

`real` fits FOLDER/stars blind and compares them with FOLDER/reference.csv. `ranks` fits simulated binaries of 4 to 30
epochs, half of them with a third of their spectra exchanged. `time` fits such binaries in turn with their primaries,
as single-lined stars. The exit status is 1 if a check fails.
"""

import argparse
import os
import sys
import time
from dataclasses import replace
from pathlib import Path

from survey.environment import fit_environment

os.environ.update(fit_environment())

import numpy as np
import pandas as pd
from check_references import Checks, report
from scipy import stats

from fit import Observations, Prior, Settings, fit_star
from fit.model.star_priors import KIPPING, MASS_RATIO
from fit.settings import SAMPLERS
from survey import Binaries, Population, RunOptions, fit_one, fit_survey, simulate
from survey.kernel_cache import caching_kernels
from survey.simulation import SimulatedStar

TOO_SPARSE_FOR_A_PERIOD = 6  # epochs
EXCHANGED_AT = {"KIC_6864859": [2456585.62998]}
NAMES = ("period", "e", "k1", "k2", "q", "gamma")


def real(folder: Path, sampler: str) -> Checks:
    for known in pd.read_csv(folder / "reference.csv").itertuples():
        path = next(path for path in (folder / "stars").iterdir() if path.stem == known.star)
        star = fit_one(path, Settings(sampler=sampler))
        (row,), text = star.tables["binaries"], f"{known.star}: "
        row = pd.Series(row)
        near = np.mean(np.abs(star.draws["period"][..., 0] / known.period - 1) < 0.003)
        text += f"P {row.period:.6g} d, with {near:.0%} of the draws at {known.period:.6g}"
        passed = near > 0
        for name, wanted in (
            ("k1", 1e3 * known.k1_kms),
            ("k2", 1e3 * known.k2_kms),
            ("q", known.k1_kms / known.k2_kms),
        ):
            gap, sigma = row[name] - wanted, (row[f"{name}_hi"] - row[f"{name}_lo"]) / 2
            text += f"; {name} {gap / wanted:+.2%} ({gap / sigma:+.1f} σ)"
            if star.observations and star.observations.epochs > TOO_SPARSE_FOR_A_PERIOD:
                passed &= abs(gap) < max(0.03 * wanted, 3 * sigma)
            elif name == "q":
                passed &= abs(gap) < 0.03 * wanted
        exchanged = [each["time"] for each in star.tables["exchanges"]]
        outer = [f"{each['period']:.4g} d" for each in star.tables["planets"][1:]]
        text += f"; exchanged {exchanged}; further orbits {outer}"
        text += f"; {star.summary['sampler']}; {star.summary['flags'] or 'ok'}"
        yield passed and exchanged == EXCHANGED_AT.get(known.star, []), text


def simulated(count: int, seed: int, usual: bool) -> list[SimulatedStar]:
    """From the default priors, as far as those do not scale with the data; or the `usual` ones of rvemu simulate."""
    population, binaries = Population(epochs=(4, 30), planets=(0, 0)), Binaries(share=1.0)
    if not usual:
        periods, jitters = Prior.of("loguniform", low=0.2, high=10_000), Prior.of("lomax", knee=3.5, high=100)
        population = replace(population, period=periods, e=KIPPING, circular_share=0.5, jitter=jitters)
        between, k = Prior.of("normal", mean=0, sd=500), Prior.of("loguniform", low=5e3, high=1e5)
        binaries = replace(binaries, q=MASS_RATIO, k=k, secondary_offset=between)
    halves = (simulate(count, replace(population, binaries=replace(binaries, exchanged=x)), seed) for x in (0, 1 / 3))
    return [pair[n % 2] for n, pair in enumerate(zip(*halves, strict=True))]


def ranks(args: argparse.Namespace) -> Checks:
    stars, rng = simulated(args.stars, args.seed, args.usual), np.random.default_rng(args.seed)
    run = fit_survey({star.name: star.observations for star in stars}, args.out, Settings(), RunOptions(spot_check=0))
    table, flags = run.stars, run.stars["flags"].fillna("")
    yield not (table.status == "failed").any(), f"{(table.status != 'failed').sum()} of {len(stars)} were fitted"
    print(f"    routes and samplers: {(table.route + ' ' + table.sampler).value_counts().to_dict()}")
    print(f"    flags: {flags.str.split(';').explode().value_counts().to_dict()}")
    print(f"    {(table.n_planets > 1).sum()} got a further orbit, and none has one")
    rows, found, false, wrong = [], 0, 0, 0
    for star in (star for star in stars if run[star.name].draws):
        assert star.secondary is not None
        fit, orbit, q = run[star.name], star.orbits[0], star.secondary.q
        first = (fit.draws[name][..., 0] for name in ("period", "e", "k"))
        draws = (*first, fit.draws["k2"], fit.draws["q"], fit.draws["offset"])
        pairs = zip(draws, (orbit.period, orbit.e, orbit.k, orbit.k / q, q, star.offset[0]), strict=True)
        rows.append([((x < y).sum() + rng.random() * ((x == y).sum() + 1)) / (x.size + 1) for x, y in pairs])
        listed = np.isin([row["time"] for row in fit.tables["exchanges"]], star.secondary.exchanged_times)
        found, false = found + listed.sum(), false + (~listed).sum()
        row = pd.Series(fit.tables["binaries"][0])
        gaps = (
            abs(row[x] - y) / (row[f"{x}_hi"] - row[f"{x}_lo"]) * 2 for x, y in (("period", orbit.period), ("q", q))
        )
        wrong += fit.summary["status"] == "ok" and max(gaps) > 5
    total = sum(len(star.secondary.exchanged_times) for star in stars if star.secondary)
    print(f"    {found} of {total} exchanged spectra are listed, and {false} that were not exchanged")
    print(f"    {wrong} of {(table.status == 'ok').sum()} ok stars have the period or q wrong by 5 σ")
    for name, values in zip(NAMES, np.array(rows).T, strict=True):
        uniformity = stats.kstest(values, "uniform").pvalue
        passed, text = uniformity > 0.003, f"{name}: Kolmogorov–Smirnov p = {uniformity:.3f}"
        for level in (0.68, 0.95):
            covered = (np.abs(values - 0.5) < level / 2).mean()
            sigmas = (covered - level) / np.sqrt(level * (1 - level) / len(values))
            passed, text = passed and abs(sigmas) < 3, f"{text}, {level:.0%} covers {covered:.1%} ({sigmas:+.1f} σ)"
        yield passed, text


def primary(star: SimulatedStar) -> Observations:
    assert star.secondary is not None
    data = star.observations
    own = (data.component == 1) != np.isin(data.time, star.secondary.exchanged_times)
    return Observations(data.time[own], data.rv[own], data.error[own], unit=data.unit)


def timing(args: argparse.Namespace) -> Checks:
    """Each star is fitted twice, and the second fit is timed, so that nothing is compiled."""
    stars, (seconds, unconverged) = simulated(args.stars, args.seed, True), np.zeros((2, args.stars, 2))
    with caching_kernels():
        for n, star in enumerate(stars):
            for side, data in 2 * [*enumerate((star.observations, primary(star)))]:
                started = time.process_time()
                flags = str(fit_star(data, name=star.name).summary["flags"])
                seconds[n, side], unconverged[n, side] = time.process_time() - started, "not_converged" in flags
    epochs = np.array([star.observations.epochs for star in stars])
    for low, high in ((4, 7), (8, 15), (16, 30), (4, 30)):
        own = seconds[rows := (epochs >= low) & (epochs <= high)]
        (both, one), ratio = own.mean(axis=0), np.median(own[:, 0] / own[:, 1])
        text = f"{len(own)} stars of {low} to {high} epochs: {both:.2f} s of CPU against {one:.2f} s"
        text += ", with {:.0f} and {:.0f} not converged".format(*unconverged[rows].sum(axis=0))
        yield max(both / one, ratio) <= 2, f"{text}; the median ratio is {ratio:.2f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    checks = parser.add_subparsers(required=True)
    (of_real := checks.add_parser("real")).add_argument("folder", type=Path)
    of_real.add_argument("--sampler", choices=SAMPLERS, default="hmc")
    of_real.set_defaults(check=lambda args: real(args.folder, args.sampler))
    for name, check, count in (("time", timing, 60), ("ranks", ranks, 300)):
        (own := checks.add_parser(name)).set_defaults(check=check)
        own.add_argument("--stars", type=int, default=count)
        own.add_argument("--seed", type=int, default=0)
    own.add_argument("--out", type=Path, required=True)
    own.add_argument("--usual", action="store_true", help="draw from the population of rvemu simulate")
    args = parser.parse_args()
    return report(args.check(args))


if __name__ == "__main__":
    sys.exit(main())
