"""rvemu validate"""

import argparse
from pathlib import Path

from fit import InputError
from survey.api import load_light_weights, load_weights, validate_run
from survey.commands.eclipse_weights import add_physics_argument
from survey.commands.options import add_cluster_arguments, run_options_from
from survey.commands.progress import showing_progress
from survey.running.validation import SAMPLE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, nargs="?", metavar="DIR", help="a finished run; without it, the emulator alone is checked"
    )
    parser.add_argument("--emulator", type=Path, metavar="FILE", help="weights from `rvemu train` (default: shipped)")
    add_physics_argument(parser)
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="draw the emulator's errors in this folder")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--sample", type=int, metavar="N", help=f"how many stars of DIR to refit (default: {SAMPLE})")
    choice.add_argument("--star", action="append", metavar="NAME", help="refit this star of DIR; may be repeated")
    add_cluster_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.physics == "eclipse":
        if args.folder or args.out or args.star or args.sample is not None:
            raise InputError("--physics eclipse checks weights alone, and takes no DIR, --out, --star or --sample")
        return _check_eclipse_weights(args.emulator)
    if args.folder is None:
        if args.star or args.sample is not None:
            raise InputError("--star and --sample choose among the stars of a run: give its folder")
        return _check_weights(args.emulator, args.out)
    if args.out:
        raise InputError("--out is for the emulator alone; `rvemu report DIR` draws a run's checks")
    if args.emulator:
        raise InputError("a run keeps its own weights: give DIR or --emulator, not both")
    sample = args.star or (SAMPLE if args.sample is None else args.sample)
    with showing_progress() as progress:
        validation = validate_run(args.folder, sample, run_options_from(args), progress=progress)
    print(validation)
    return 0 if validation.passed else 1


def _check_weights(path: Path | None, out: Path | None) -> int:
    import emulate

    report = emulate.validate(load_weights(path))
    print(report)
    if out:
        from survey.report.emulator_page import write_emulator_page

        print(f"The report is {write_emulator_page(out, report).absolute()}")
    return 0 if report.passed else 1


def _check_eclipse_weights(path: Path | None) -> int:
    from emulate import eclipse

    report = eclipse.validate(load_light_weights(path))
    print(report)
    return 0 if report.passed else 1
