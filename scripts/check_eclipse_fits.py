"""Checks on fits of eclipsing binaries, with default settings.

Usage: python scripts/check_eclipse_fits.py real FOLDER
       python scripts/check_eclipse_fits.py ranks --out DIR
       python scripts/check_eclipse_fits.py time FILE...
       python scripts/check_eclipse_fits.py exact FILE --figure PATH

`real` fits FOLDER/stars blind and compares them with FOLDER/published.csv. `ranks` fits the binaries of
`rvemu simulate --eclipsing 1`. `time` fits each light curve twice, and times the second fit. `exact` fits one on the
emulator and on the exact model, which takes most of an hour. The exit status is 1 if a check fails.
"""

import argparse
import os
import sys
import time
from pathlib import Path

from survey.environment import fit_environment

os.environ.update(fit_environment())

import numpy as np
import pandas as pd
from check_references import Checks, report
from scipy import stats

from fit import Settings, StarFit
from fit.settings import SAMPLERS
from survey import EclipsingBinaries, Population, RunOptions, fit_one, fit_survey, plots, simulate
from survey.simulation import SimulatedStar

SHARES = {"period": 1e-4, "r_sum": 0.015, "r_ratio": 0.05}  # by which a published value may be missed
AMOUNTS = {"incl_deg": 0.3, "ecosw": 0.0015}
WITH_VELOCITIES = {"m1": 0.02, "m2": 0.02, "radii": 0.03}
GEOMETRY = ("period", "r_sum", "r_ratio", "incl_deg", "ecosw", "esinw", "t_ratio", "third_light")
MASSES = ("m1", "m2", "radius1", "radius2")
SOLVED, WRONG = 0.95, 5.0  # the share of the stars; and standard deviations
SECONDS, SHIFT = 60.0, 0.25


def real(args: argparse.Namespace) -> Checks:
    for name, known in pd.read_csv(args.folder / "published.csv", index_col=0).iterrows():
        star = fit_one(args.folder / "stars" / str(name), Settings(sampler=args.sampler))
        if not star.eclipsing:
            yield False, f"{name}: {star.summary['message']}"
            continue
        row, passed, gaps = pd.Series(star.tables["binaries"][0]), True, []
        for table in (row, known):
            table["radii"] = table.get("radius1", np.nan) + table.get("radius2", np.nan)
        for column, most in (SHARES | AMOUNTS | WITH_VELOCITIES).items():
            if np.isfinite(gap := row.get(column, np.nan) - known[column]):
                gap /= 1 if column in AMOUNTS else known[column]
                passed &= abs(gap) < most
                gaps.append(f"{column} {gap:+.2g}" if column in AMOUNTS else f"{column} {100 * gap:+.2g}%")
        check = f"exact efficiency {star.summary['exact_efficiency']:.3f}"
        yield passed, f"{name}: {', '.join(gaps)}; {check}; {args.sampler}; {star.summary['flags'] or 'ok'}"


def truth_as_named(star: SimulatedStar, fit: StarFit) -> dict[str, float]:
    """Of two eclipses that are as deep within the noise, the fit may take either for star 1's."""
    assert star.eclipses is not None
    true = star.eclipses.values()
    if abs(((np.median(fit.draws["t0"]) - true["t0"]) / true["period"] + 0.5) % 1 - 0.5) < 0.05:
        return true
    inverted = {name: 1 / true[name] for name in ("r_ratio", "t_ratio")}
    return true | inverted | {name: -true[name] for name in ("ecosw", "esinw")}


def ranks(args: argparse.Namespace) -> Checks:
    population = Population(epochs=(9, 16), eclipsing=EclipsingBinaries(share=1.0))
    stars = list(simulate(args.stars, population, args.seed))
    options = RunOptions(spot_check=0, workers=args.workers)
    run = fit_survey({star.name: star.observations for star in stars}, args.out, Settings(), options)
    flags = run.stars["flags"].fillna("")
    print(f"    flags: {flags.str.split(';').explode().value_counts().to_dict()}")
    weighed = run.stars["model_note"].astype(str).str.contains("weighed").sum()
    print(f"    the exact model weighed the draws of {weighed}; the median fit took {run.stars.seconds.median():.0f} s")
    rows, solved, confident = [], 0, 0
    for star in stars:
        if not (fit := run[star.name]).eclipsing:
            print(f"    {star.name} is not solved: {fit.summary['message']}")
            continue
        true, row = truth_as_named(star, fit), fit.tables["binaries"][0]
        names = [name for name in (*GEOMETRY, *MASSES) if row.get(name) is not None]
        rows.append({name: np.mean(fit.draws[name] < true[name]) for name in names})
        gaps = {name: 2 * abs(row[name] - true[name]) / (row[f"{name}_hi"] - row[f"{name}_lo"]) for name in names}
        wrong = [f"{name} by {gap:.0f} σ" for name, gap in gaps.items() if gap > WRONG]
        if wrong or "not_converged" in str(fit.summary["flags"]):
            print(f"    {star.name} is not solved: {'; '.join([*wrong, str(fit.summary['message'] or 'ok')])}")
        solved += not wrong and "not_converged" not in str(fit.summary["flags"])
        confident += bool(wrong) and fit.summary["status"] == "ok"
    text = f"{solved} of {len(stars)} are converged and right within {WRONG:g} σ; {confident} are ok and wrong"
    yield solved >= SOLVED * len(stars), text
    for name, column in pd.DataFrame(rows).items():
        values, passed = column.dropna().to_numpy(), True
        text = f"{name} of {len(values)}: Kolmogorov–Smirnov p = {stats.kstest(values, 'uniform').pvalue:.3f}"
        for level in (0.68, 0.95):
            covered = (np.abs(values - 0.5) < level / 2).mean()
            sigmas = (covered - level) / np.sqrt(level * (1 - level) / len(values))
            passed, text = passed and abs(sigmas) < 3, f"{text}, {level:.0%} covers {covered:.0%} ({sigmas:+.1f} σ)"
        yield passed, text


def timed(path: Path, settings: Settings) -> tuple[StarFit, float]:
    started = time.process_time()
    return fit_one(path, settings), time.process_time() - started


def timing(args: argparse.Namespace) -> Checks:
    for path in args.files:
        (_, first), (fit, second) = (timed(path, Settings()) for _ in range(2))
        text = f"{path.parent.name}/{path.name}: {fit.summary['n_fluxes']:,} points in {second:.0f} s of CPU"
        yield (
            fit.eclipsing and second <= SECONDS,
            f"{text} ({first:.0f} s the first time); {fit.summary['flags'] or 'ok'}",
        )


def exact(args: argparse.Namespace) -> Checks:
    *_, (emulated, fast), (exactly, slow) = (timed(args.file, Settings(model=m)) for m in ("auto", "auto", "exact"))
    plots.geometry_corner(emulated, exactly).savefig(args.figure, dpi=80)
    print(f"    {fast:.0f} s of CPU against {slow:.0f} s, which includes compiling: {slow / fast:.0f} times")
    print(f"    effective draws: {emulated.summary['ess']:.0f} and {exactly.summary['ess']:.0f}")
    for name in GEOMETRY:
        ours, theirs = (np.percentile(fit.draws[name], [15.87, 50, 84.13]) for fit in (emulated, exactly))
        shift = 2 * (ours[1] - theirs[1]) / np.ptp(theirs)
        yield abs(shift) < SHIFT, f"{name}: {shift:+.2f} σ apart, and {np.ptp(ours) / np.ptp(theirs):.2f} times as wide"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    checks = parser.add_subparsers(required=True)
    own = {check: checks.add_parser(check.__name__) for check in (real, ranks, exact)}
    own[timing] = checks.add_parser("time")
    for check, subparser in own.items():
        subparser.set_defaults(check=check)
    own[real].add_argument("folder", type=Path)
    own[real].add_argument("--sampler", choices=SAMPLERS, default="hmc")
    own[ranks].add_argument("--out", type=Path, required=True)
    own[ranks].add_argument("--stars", type=int, default=100)
    own[ranks].add_argument("--seed", type=int, default=0)
    own[ranks].add_argument("--workers", type=int)
    own[timing].add_argument("files", type=Path, nargs="+")
    own[exact].add_argument("file", type=Path)
    own[exact].add_argument("--figure", type=Path, required=True)
    args = parser.parse_args()
    return report(args.check(args))


if __name__ == "__main__":
    sys.exit(main())
