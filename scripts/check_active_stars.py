"""Fit active stars whose planets are known, with default settings.

Usage: python scripts/check_active_stars.py FOLDER

FOLDER holds challenge/ (the RV Fitting Challenge and the Sun) and faults/fits/ (CoRoT-7 and GJ 876). The exit status is
1 if a check fails.
"""

import argparse
import itertools
import os
import sys
import time
from pathlib import Path

from survey.environment import fit_environment

os.environ.update(fit_environment())

import numpy as np
import pandas as pd
from check_references import DATA, Checks, report

from fit import StarFit
from survey import ReadOptions, fit_one
from survey.reading import read_facts

IN_METRES = ReadOptions(rv_unit="m/s")


def periods(star: StarFit) -> np.ndarray:
    return np.array([row["period"] for row in star.tables["planets"]], dtype=float)


def matched(these: np.ndarray, those: object) -> np.ndarray:
    return (np.abs(these[:, None] / np.asarray(those) - 1) < 0.02).any(axis=1)


def describe(star: StarFit) -> str:
    noise = " + ".join(filter(None, (star.summary["noise"], star.summary["noise_terms"])))
    return f"{star.name}: {periods(star).round(3).tolist()} d; {noise}; {star.summary['flags'] or 'ok'}"


def challenge(folder: Path) -> Checks:
    truth, strong, false = pd.read_csv(folder / "planets.csv"), 0, 0
    for path in sorted((folder / "stars").iterdir()):
        star, own = fit_one(path, reading=ReadOptions(rv_unit="km/s")), truth[truth.star == path.stem]
        print("    ", describe(star), flush=True)
        strong += matched(own.period[own.strong == 1].to_numpy(), periods(star)).sum()
        false += (~matched(periods(star), own.period)).sum()
    yield strong >= 5 and false <= 1, f"{strong} of {truth.strong.sum()} strong planets, and {false} false ones"
    sun = fit_one(folder / "sun.txt", reading=IN_METRES)
    yield not (periods(sun) < 200).any(), describe(sun)


def known_systems(folder: Path) -> Checks:
    facts = read_facts(folder / "c7_2012_stars.csv")["corot7_2012"]
    for name, known in (("corot7.txt", None), ("corot7_2012.csv", facts)):
        star = fit_one(folder / name, facts=known, reading=IN_METRES)
        yield len(periods(star)) == 2 and matched(periods(star), [0.8536, 3.697]).all(), describe(star)
    started = time.process_time()
    fit_one(folder / "corot7.txt", reading=IN_METRES)
    yield (seconds := time.process_time() - started) < 60, f"CoRoT-7 again, compiled: {seconds:.0f} s of CPU"
    star = fit_one(folder / "gj876.csv", reading=IN_METRES)
    flagged = np.array(["interacting" in str(row["flags"]) for row in star.tables["planets"]])
    involved = matched(periods(star), [10.01, 15.04, 30.2, 61.0])
    yield involved.sum() >= 2 and flagged[involved].all(), describe(star)
    star = fit_one(DATA / "survey" / "HD_164922.csv", reading=IN_METRES)
    signals = [row["period"] for row in star.tables["planets"] + star.tables["candidates"]]  # by falling probability
    leading = next(period for period in signals if matched(np.array([period]), [41.76, 0.974])[0])
    yield leading > 2, f"{describe(star)}; of 41.8 d and its alias, {leading:.3f} leads"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    return report(itertools.chain(known_systems(folder / "faults" / "fits"), challenge(folder / "challenge")))


if __name__ == "__main__":
    sys.exit(main())
