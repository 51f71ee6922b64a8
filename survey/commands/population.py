"""rvemu population"""

import argparse
from pathlib import Path

from survey.store.report_folder import POPULATION_FOLDER


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a run on which `rvemu completeness` has finished")
    bins = parser.add_argument_group("the bins", "Each option takes their edges, as in --period 1,10,100.")
    across, up = bins.add_mutually_exclusive_group(), bins.add_mutually_exclusive_group()
    across.add_argument("--period", type=edges, metavar="DAYS,...", help="(default: 1,10,100,1000,10000)")
    across.add_argument("--axis", type=edges, metavar="AU,...", help="semi-major axis, in place of the period")
    up.add_argument("--mass", type=edges, metavar="EARTHS,...", help="m sin i (default, if most stars have a mass)")
    up.add_argument("--k", type=edges, metavar="M/S,...", help="semi-amplitude, in place of the mass")
    parser.add_argument(
        "--without-flag", action="append", default=[], metavar="FLAG", help="leave out its stars; may be repeated"
    )
    parser.add_argument("--out", type=Path, metavar="FOLDER", help=f"(default: DIR/{POPULATION_FOLDER})")


def edges(text: str) -> list[float]:
    return [float(edge) for edge in text.split(",")]


def run(args: argparse.Namespace) -> int:
    # These load pandas and Matplotlib, which --help need not wait for.
    from survey.occurrence.api import fit_population

    out = args.out or args.folder / POPULATION_FOLDER
    bins = {"period": args.period, "a_au": args.axis, "k": args.k, "msini_mearth": args.mass}
    population = fit_population(args.folder, **bins, without_flags=args.without_flag, out=out)
    print(population)
    print(f"The tables and figures are in {out}")
    return int(population.refusal is not None)
