"""Checks the evidences against the K2-24 reference, the EPRV3 challenge, and their own scatter over seeds.

    python scripts/check_evidence.py FOLDER [k2-24] [eprv3] [seeds]

FOLDER holds eprv3/rvs_0001.txt to rvs_0003.txt. With no check named, all three run.
"""

import argparse
import math
import os
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

from survey.environment import fit_environment

os.environ.update(fit_environment())

import numpy as np

import fit
from survey.reading import ReadOptions, read_star

DATA = Path(__file__).parents[1] / "data"
SEEDS = 30
# ln Z by importance sampling with an exact solver, for whether the inner and the outer orbit are circular.
K2_24 = {(False, False): -106.96, (False, True): -107.19, (True, False): -106.56, (True, True): -106.71}
# log10 Z for 0, 1, 2 and 3 planets: the median and median deviation of the entries in Nelson et al. 2020.
EPRV3 = {
    1: [(-211.98, 0.02), (-193.66, 0.23), (-174.10, 0.55), (-174.55, 0.66)],
    2: [(-197.11, 0.01), (-167.97, 0.60), (-166.01, 0.36), (-166.95, 1.03)],
    3: [(-169.65, 0.02), (-163.31, 0.07), (-159.52, 0.21), (-160.14, 0.58)],
}


def load(path, config):
    observations = read_star([path], ReadOptions(rv_unit="m/s"), None).observations
    return observations, fit.Settings.from_dict(tomllib.loads((DATA / config).read_text(encoding="utf-8")))


def report(label, count, expected, tolerance, unit=1.0):
    """A tolerance of None is for information only."""
    ours, error = count.ln_z / unit, count.ln_z_err / unit
    check = "none" if count.ln_z_check is None else f"{count.ln_z_check / unit:.2f} ± {count.ln_z_check_err / unit:.2f}"
    passed = tolerance is None or abs(ours - expected) <= tolerance
    verdict = "" if tolerance is None else f"within {tolerance:.2f}" if passed else f"OUTSIDE {tolerance:.2f}"
    cells = f"{ours:.2f} ± {error:.2f}, second estimate {check}, reference {expected:.2f}"
    print(f"{label}: {cells} {verdict} {' '.join(count.doubts)}".rstrip(), flush=True)
    return passed


def check_k2_24(_):
    observations, settings = load(DATA / "k2-24.csv", "k2-24.toml")
    passed = True
    for circular, expected in K2_24.items():
        planets = tuple(replace(p, e=0) if flat else p for p, flat in zip(settings.planet, circular, strict=True))
        (count,) = fit.star_evidence(observations, [2], replace(settings, planet=planets)).counts
        shapes = ", ".join("circular" if flat else "eccentric" for flat in circular)
        passed &= report(f"K2-24 ln Z, {shapes}", count, expected, 0.3)
    return passed


def check_eprv3(args):
    passed = True
    for number, consensus in EPRV3.items():
        observations, settings = load(args.folder / "eprv3" / f"rvs_{number:04d}.txt", "eprv3.toml")
        counts = fit.star_evidence(observations, range(args.most + 1), settings).counts
        for count, (expected, deviation) in zip(counts, consensus[: args.most + 1], strict=True):
            tolerance = {0: 0.05, 3: None}.get(count.planets, max(0.5, 2 * deviation))
            label = f"EPRV3 log10 Z, set {number}, planets = {count.planets}"
            passed &= report(label, count, expected, tolerance, math.log(10))
    return passed


def check_seeds(_):
    observations, settings = load(DATA / "k2-24.csv", "k2-24.toml")
    counts = [fit.star_evidence(observations, [2], replace(settings, seed=seed)).counts[0] for seed in range(SEEDS)]
    ln_z, errors, second, second_errors = np.array(
        [(count.ln_z, count.ln_z_err, count.ln_z_check, count.ln_z_check_err) for count in counts]
    ).T
    for name, values, quoted in (("nested sampling", ln_z, errors), ("second estimate", second, second_errors)):
        scatter = f"scatter {values.std(ddof=1):.3f}, quoted {quoted.mean():.3f}"
        print(f"K2-24 ln Z over {SEEDS} seeds, {name}: mean {values.mean():.3f}, {scatter}")
    print(f"{sum(bool(count.doubts) for count in counts)} of {SEEDS} were flagged")
    return 1 / 1.5 <= ln_z.std(ddof=1) / errors.mean() <= 1.5


def main():
    checks = {"k2-24": check_k2_24, "eprv3": check_eprv3, "seeds": check_seeds}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("checks", nargs="*", metavar="CHECK")
    parser.add_argument("--most", type=int, choices=range(4), default=2, help="planets in EPRV3 (default: 2)")
    args = parser.parse_args()
    if unknown := set(args.checks) - set(checks):
        parser.error(f"no such check: {', '.join(sorted(unknown))}")
    failed = [name for name in args.checks or checks if not checks[name](args)]
    print(f"Failed: {', '.join(failed)}" if failed else "All passed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
