"""What `predict` and `plan` share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fit import InputError
from survey.reading.spelling import require_matches
from survey.store.catalogues import csv_cell
from survey.store.files import writing_csv
from survey.store.run import Run, open_run

if TYPE_CHECKING:
    import pandas as pd


def add_forecast_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the output folder of `rvemu survey` or `rvemu fit`")
    parser.add_argument("--star", action="append", metavar="NAME", help="only this star; may be repeated")
    parser.add_argument("--instrument", metavar="NAME", help="the one to be used (default: that of the latest epoch)")
    parser.add_argument(
        "--error", type=float, metavar="RV", help="of a new velocity, in the results' unit (default: the usual one)"
    )
    parser.add_argument(
        "--time-zero", metavar="JD", help="for stars whose times do not say from when they count: 2450000, MJD, BKJD..."
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the whole table as CSV too")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it is there")


def forecast_options(args: argparse.Namespace) -> dict[str, Any]:
    return {"instrument": args.instrument, "error": args.error, "time_zero": args.time_zero}


def chosen_stars(args: argparse.Namespace) -> tuple[Run, list[str]]:
    """Finds out first whether the table can be written."""
    if args.out and (args.out.is_dir() or not args.out.parent.is_dir()):
        raise InputError(f"--out takes the name of a file in a folder that exists, not {args.out}")
    if args.out and args.out.exists() and not args.overwrite:
        raise InputError(f"{args.out} exists. Choose another name, or pass --overwrite")
    run = open_run(args.folder)
    if waiting := set(args.star or ()).intersection(run.pending):
        raise InputError(f"{min(waiting)} has not been fitted yet")
    require_matches(args.star or (), run, "--star is", "star")
    if not run:
        raise InputError(f"{args.folder} has no fitted star")
    return run, list(dict.fromkeys(args.star or run))


def save(table: "pd.DataFrame", path: Path | None) -> None:
    if path is None:
        return
    with writing_csv(path) as writer:
        writer.writerow(table.columns)
        writer.writerows(map(csv_cell, row) for row in table.itertuples(index=False))
    print(f"\nThe table is {path}")
