"""Compare posteriors with those of other codes, under the same priors.

Usage: python scripts/check_references.py FOLDER

FOLDER holds archive/stars/HD_40979 and formats/. The exit status is 1 if a check fails.
"""

import argparse
import itertools
import os
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

from survey.environment import fit_environment

os.environ.update(fit_environment())

from fit import Settings, StarFit
from survey import fit_one

DATA = Path(__file__).resolve().parents[1] / "data"
Checks = Iterator[tuple[bool, str]]


def uniform(low: float, high: float) -> dict:
    return {"dist": "uniform", "low": low, "high": high}


def configured(name: str, **changes: str) -> Settings:
    return Settings.from_dict(tomllib.loads((DATA / name).read_text(encoding="utf-8")) | changes)


def matches(label: str, values: object, median: float, sd: float) -> tuple[bool, str]:
    """Medians within a quarter of a width, and widths within 15%."""
    import numpy as np

    low, middle, high = np.percentile(np.asarray(values), [15.865, 50, 84.135])
    shift, ratio = (middle - median) / sd, (high - low) / 2 / sd
    text = (
        f"{label}: {middle:.5g} ± {(high - low) / 2:.3g} against {median} ± {sd} ({shift:+.2f} σ, width ×{ratio:.2f})"
    )
    return abs(shift) <= 0.25 and abs(ratio - 1) <= 0.15, text


def radvel_posteriors(folder: Path) -> Checks:
    """RadVel 1.6.9, with uniform priors on P, K, jitter, offsets, √e cos ω and √e sin ω."""
    for path, expected in (
        ("archive/stars/HD_40979/UID_0028767_RVC_002.tbl", ((269.11, 2.21), (110.3, 9.3), (0.269, 0.051))),
        ("formats/HD106252_joined.txt", ((1535, 7), (139.8, 2.8), (0.483, 0.013))),
    ):
        priors = {
            "period": uniform(expected[0][0] / 2, expected[0][0] * 2),
            "k": uniform(0, 1000),
            "e": uniform(0, 0.99),
            "jitter": uniform(0, 100),
            "offset": uniform(-1e5, 1e5),
        }
        settings = Settings.from_dict(
            {"planets": 1, "trend": "no", "noise": "white", "likelihood": "gaussian", "priors": priors, "draws": 8192}
        )
        star = fit_one(folder / path, settings)
        for name, (median, sd) in zip(("period", "k", "e"), expected, strict=True):
            yield matches(f"{Path(path).name} {name}", star.draws[name], median, sd)


def k2_24() -> Checks:
    star = fit_one(DATA / "k2-24.csv", configured("k2-24-transits.toml"))
    yield matches("K2-24 b K", star.draws["k"][..., 0], 5.16, 1.11)
    yield matches("K2-24 c K", star.draws["k"][..., 1], 5.50, 1.08)
    yield matches("K2-24 jitter", star.draws["jitter"], 3.82, 0.64)
    star = fit_one(DATA / "k2-24.csv", configured("k2-24.toml", eccentricity="either"))
    for row, expected in zip(star.tables["planets"], (0.39, 0.55), strict=True):
        found = float(row["p_eccentric"] or 0)
        yield (
            abs(found - expected) <= 0.05,
            f"K2-24 P(eccentric): {found:.3f} ± {row['p_eccentric_err']:.3f} against {expected}",
        )


def blind_orbits(folder: Path) -> Checks:
    """With every setting at its default."""
    for name, periods in (
        ("HD106252_joined.txt", [1533]),
        ("Kepler16.rdb", [41.0777]),
        ("164922_fixed.txt", [75.8, 1198]),
        ("HD80606.csv", [111.4364]),
    ):
        star = fit_one(folder / "formats" / name)
        found = [float(row["period"] or 0) for row in star.tables["planets"]]
        yield all(any(abs(one / period - 1) < 0.02 for one in found) for period in periods), describe(star)
    star = fit_one(folder / "formats" / "Gaia_RVs_BH3.rdb")
    periods = star.draws["period"].ravel()
    periods.sort()
    wide = periods.size > 0 and periods[len(periods) * 84 // 100] > 1.5 * periods[len(periods) * 16 // 100]
    yield wide, describe(star)


def describe(star: StarFit) -> str:
    orbits = "; ".join(
        f"P {row['period']:.7g} ({row['period_lo']:.7g} to {row['period_hi']:.7g}), K {row['k']:.5g}, e {row['e']:.3f}"
        for row in star.tables["planets"]
    )
    return f"{star.name} [{star.summary['model']}; {star.summary.get('flags') or 'ok'}]: {orbits}"


def report(checks: Checks) -> int:
    """Prints each as it is made, and returns the exit status."""
    failures = 0
    for passed, text in checks:
        print("pass" if passed else "FAIL", text, flush=True)
        failures += not passed
    return int(failures > 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    return report(itertools.chain(radvel_posteriors(folder), k2_24(), blind_orbits(folder)))


if __name__ == "__main__":
    sys.exit(main())
