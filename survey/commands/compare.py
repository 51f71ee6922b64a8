"""rvemu compare"""

import argparse
from pathlib import Path

from fit import InputError
from survey.commands.options import add_settings_arguments, emulator_from, settings_from
from survey.commands.progress import showing_progress
from survey.commands.star import add_star_arguments, star_from
from survey.comparison import compare_job
from survey.reading.arguments import add_read_arguments
from survey.report import COMPARISON_TABLE
from survey.running.inputs import fit_job
from survey.store.report_folder import LEDGER, PAGE, ReportFolder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_star_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the table and figures")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier comparison in DIR")
    parser.add_argument("--pdf", action="store_true", help="save each figure as a PDF too")
    add_read_arguments(parser)
    add_settings_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.sampler or args.model:
        raise InputError("compare runs every sampler with both models, so it takes neither --sampler nor --model")
    star, settings, facts = star_from(args, settings_from(args))
    _prepare(args)
    emulator = emulator_from(args, settings)
    with showing_progress() as progress:
        comparison = compare_job(fit_job(star, facts, settings), settings, emulator, progress)
    print(comparison, flush=True)
    page = comparison.save(args.out, args.pdf)
    print(f"\nThe table is {args.out / COMPARISON_TABLE}, and the report is {page.absolute()}")
    return 0


def _prepare(args: argparse.Namespace) -> None:
    """Find out before the fits, not after them, that the folder will not do."""
    if (args.out / LEDGER).exists() and not args.overwrite:
        raise InputError(f"{args.out} holds an earlier report. Choose another folder, or pass --overwrite")
    for name in (COMPARISON_TABLE, PAGE):
        ReportFolder(args.out).require_free(name)
    args.out.mkdir(parents=True, exist_ok=True)
