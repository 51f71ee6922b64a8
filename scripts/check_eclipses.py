"""Compare the exact light curve and the emulator with curves from PHOEBE.

Usage: python scripts/check_eclipses.py FOLDER [--emulator FILE]

FOLDER holds johnson_v.txt (nm, transmission) and phoebe.jsonl. Each line of that is a binary: the arguments of
`emulate.light_curve`, with angles in degrees and limb darkening as u1a, u1b, u2a and u2b; and its `phase` from
periastron and `flux`, on any scale. The exit status is 1 if a limit is passed.
"""

import argparse
import json
import math
import sys
from pathlib import Path

import numpy as np

from emulate import eclipse

LIMITS = {"exact": (40, 40), "emulator": (30, 100)}  # ppm rms: of the median curve, and of the worst
SAME_NAMES = ("e", "r1", "r2", "q", "t1", "t2", "beta1", "beta2", "albedo1", "albedo2")


def rms_error(row: dict, band: eclipse.Passband, model: eclipse.LightModel) -> float:
    """In ppm of the curve's highest flux, after fitting one factor."""
    binary = {name: row[name] for name in SAME_NAMES} | {name: math.radians(row[name]) for name in ("omega", "incl")}
    binary |= {f"limb{n}": (row[f"u{n}a"], row[f"u{n}b"]) for n in (1, 2)}
    ours = np.asarray(eclipse.light_curve(row["phase"], 1.0, 0.0, **binary, passband=band, model=model))
    theirs = np.array(row["flux"]) / max(row["flux"])
    return 1e6 * math.sqrt(np.mean((ours * (ours @ theirs) / (ours @ ours) - theirs) ** 2))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--emulator", type=Path, metavar="FILE", help="other weights than the shipped ones")
    args = parser.parse_args()
    try:
        rows = [json.loads(line) for line in (args.folder / "phoebe.jsonl").read_text().splitlines() if line.strip()]
        band = eclipse.passband(tuple(np.loadtxt(args.folder / "johnson_v.txt").T))
        models = eclipse.ROCHE, eclipse.load_emulator(args.emulator)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    if not rows:
        parser.error("phoebe.jsonl has no curves")
    passed = True
    for model in models:
        errors, (median, worst) = np.array([rms_error(row, band, model) for row in rows]), LIMITS[model.name]
        holds = bool(np.median(errors) <= median and errors.max() <= worst)
        passed &= holds
        print(
            f"{'ok  ' if holds else 'FAIL'} {model.name}, {len(rows)} curves: median {np.median(errors):.1f} ppm rms "
            f"(limit {median}), worst {errors.max():.1f} (limit {worst}) on line {errors.argmax() + 1}"
        )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
